"""The table of a video track's packets, built without decoding, so that no declared duration or count is trusted."""

import re
from array import array
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import av
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from facetell.arrays import Booleans, Floats, Integers
from facetell.media.limits import check_duration

NO_TIMESTAMP = -(2**63)
# In these formats a timestamp jump is a splice. Elsewhere a forward jump is a frame that is shown for long.
DISCONTINUOUS_DEMUXERS = ("mpegts", "mpeg", "ogg", "dhav")
MAX_FORWARD_STEP_SECONDS = 10.0
MAX_BACKWARD_STEP_SECONDS = 1.0
SPIKE_RATIO = 2.0
SPIKE_WINDOW_PACKETS = 8
MIN_SPIKE_BYTES = 200
MPEG4_PICTURE_START_CODE = b"\0\0\x01\xb6"
MPEG4_MAX_PLACEHOLDER_BYTES = 15
_X264_SETTINGS = re.compile(rb"x264 - core [ -~]*")


@dataclass(frozen=True)
class PacketTable:
    """One entry per packet, in decoding order.

    `times` are presentation times in seconds, made continuous across splices; `timestamps` and `offsets` are as
    stored. `keyframes` are the packets at which decoding can start. `setup_packets` change the decoder's state for
    all later packets, so they are decoded before any of those.
    """

    times: Floats
    timestamps: Integers
    offsets: Integers
    sizes: Integers
    is_shown: Booleans
    keyframes: Integers
    setup_packets: dict[int, Any]
    frame_period: float

    def find_start_packets(self, packet_indices: Integers) -> Integers:
        """Return the packet to decode from for each of `packet_indices`. In an open GOP it is not the nearest one."""
        starts = np.union1d([0], self.keyframes).astype(int)
        nearest = np.searchsorted(starts, packet_indices, side="right") - 1
        is_leading = self.times[starts[nearest]] > self.times[packet_indices]
        return starts[np.maximum(nearest - is_leading, 0)]

    def find_size_spikes(self) -> Integers:
        """Return the predicted packets that are much larger than the preceding ones, as the first after a cut is."""
        predicted = np.setdiff1d(np.arange(len(self.sizes)), self.keyframes, assume_unique=True)
        sizes = self.sizes[predicted]
        recent_sizes = sliding_window_view(np.pad(sizes, (SPIKE_WINDOW_PACKETS, 0)), SPIKE_WINDOW_PACKETS)[:-1]
        return predicted[sizes > np.maximum(SPIKE_RATIO * recent_sizes.max(axis=1), MIN_SPIKE_BYTES)]


def get_timestamp(packet: Any) -> int:
    return next((timestamp for timestamp in (packet.pts, packet.dts) if timestamp is not None), NO_TIMESTAMP)


def get_offset(packet: Any) -> int:
    return -1 if packet.pos is None else packet.pos


def _copy_packet(packet: Any) -> Any:
    """Return a copy of `packet` that stays valid when its container is closed."""
    copy: Any = av.Packet(bytes(packet))
    for side_data in packet.iter_sidedata():
        copy.set_sidedata(side_data)
    return copy


def _split_nal_units(data: bytes, extradata: bytes) -> Iterator[bytes]:
    """Yield the first bytes of each H.264 NAL unit. The units are length-prefixed if `extradata` is an avcC record."""
    if len(extradata) < 5 or extradata[0] != 1:
        yield from (data[match.end() : match.end() + 2] for match in re.finditer(rb"\0\0\x01", data))
        return
    prefix_length, offset = (extradata[4] & 3) + 1, 0
    while (start := offset + prefix_length) < len(data):
        yield data[start : start + 2]
        offset = start + int.from_bytes(data[offset:start])


def _is_h264_entry_point(data: bytes, extradata: bytes) -> bool:
    """Intra-refresh H.264 flags predicted pictures as keyframes, though decoding cannot start at them."""
    for unit in _split_nal_units(data, extradata):
        if len(unit) == 2 and (unit_type := unit[0] & 31) in (1, 5):
            # An IDR slice, or the Exp-Golomb codes of first_mb_in_slice = 0 and slice_type = 2 or 7 (I).
            return unit_type == 5 or unit[1] >> 4 == 0b1011 or unit[1] == 0b1000_1000
    return True


def _is_mpeg4_entry_point(data: bytes) -> bool:
    """DivX and Xvid pack a B-frame behind the next keyframe, then flag its empty placeholder as a keyframe too."""
    _, *pictures = data.split(MPEG4_PICTURE_START_CODE)
    return len(pictures) == 1 and len(pictures[0]) > MPEG4_MAX_PLACEHOLDER_BYTES and pictures[0][0] >> 6 == 0


class PacketTableBuilder:
    """Collects the packets of one track."""

    def __init__(self, stream: Any, demuxer: str) -> None:
        self._time_base, self._frame_period = float(stream.time_base), 1 / float(stream.guessed_rate or 25)
        self._is_discontinuous = demuxer in DISCONTINUOUS_DEMUXERS
        context = stream.codec_context
        self._codec_name: str = context.name if context else ""
        self._extradata: bytes = (context and context.extradata) or b""
        self._times, self._timestamps, self._offsets, self._sizes = array("d"), array("q"), array("q"), array("q")
        self._keyframes, self._hidden = array("q"), array("q")
        self._setup_packets: dict[int, Any] = {}
        self._encoder_settings = b""
        self._time_shift, self._latest_time = 0.0, -np.inf

    def __len__(self) -> int:
        return len(self._times)

    def add_packet(self, packet: Any) -> None:
        index, is_keyframe = len(self), packet.is_keyframe
        self._times.append(self._compute_time(packet))
        check_duration(self._times[-1] - self._times[0], index)
        self._timestamps.append(get_timestamp(packet))
        self._offsets.append(get_offset(packet))
        self._sizes.append(packet.size)
        if packet.is_discard:  # An edit list trims it away.
            self._hidden.append(index)
        if packet.has_sidedata("new_extradata") or (is_keyframe and not self._keyframes and not self._setup_packets):
            self._setup_packets[index] = _copy_packet(packet)
        if is_keyframe and self._codec_name == "mpeg4":
            is_keyframe = _is_mpeg4_entry_point(bytes(packet))
        elif is_keyframe and self._codec_name == "h264":
            data = bytes(packet)
            is_keyframe = _is_h264_entry_point(data, self._extradata)
            # The decoder works around old x264 bugs by the version in this message, which each encoding has once.
            if (match := _X264_SETTINGS.search(data, 0, 4096)) and match[0] != self._encoder_settings:
                self._encoder_settings, self._setup_packets[index] = match[0], _copy_packet(packet)
        if is_keyframe:
            self._keyframes.append(index)

    def _compute_time(self, packet: Any) -> float:
        """Return the presentation time of `packet`. Where timestamps restart or jump, time continues."""
        next_time = self._latest_time + self._frame_period if self._latest_time > -np.inf else 0.0
        timestamp = get_timestamp(packet)
        time = next_time if timestamp == NO_TIMESTAMP else timestamp * self._time_base + self._time_shift
        if packet.is_discard:
            return time
        step = time - self._latest_time
        is_jump = self._is_discontinuous and not -MAX_BACKWARD_STEP_SECONDS < step < MAX_FORWARD_STEP_SECONDS
        # A keyframe is never shown before a frame that precedes it in decoding order.
        if np.isfinite(step) and (is_jump or (packet.is_keyframe and step <= 0)):
            self._time_shift += next_time - time
            time = next_time
        self._latest_time = max(self._latest_time, time)
        return time

    def build_table(self) -> PacketTable:
        is_shown = np.ones(len(self), bool)
        is_shown[self._hidden] = False
        return PacketTable(
            times=np.array(self._times),
            timestamps=np.array(self._timestamps),
            offsets=np.array(self._offsets),
            sizes=np.array(self._sizes),
            is_shown=is_shown,
            keyframes=np.array(self._keyframes),
            setup_packets=self._setup_packets,
            frame_period=self._frame_period,
        )
