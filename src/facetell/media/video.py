"""Decodes any frames of a video file, and as little else as possible."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any

import av
import numpy as np

from facetell.arrays import Integers
from facetell.errors import MediaError
from facetell.media.container import DAMAGE_REASON, TrackReader
from facetell.media.conversion import FrameConverter
from facetell.media.frames import RawFrame, Video
from facetell.media.limits import MAX_FRAME_PIXELS
from facetell.media.sources import Encoded

# These store no presentation times, so B-frames are put in order by the decoder alone.
UNTIMED_DEMUXERS = ("avi", "asf", "h264", "hevc")
# With other codecs, and with fields, a packet may yield no frame; one of the next `LOOKAHEAD_FRAMES` replaces it.
ONE_FRAME_PER_PACKET_CODECS = ("h264", "hevc", "vp9", "libdav1d", "mjpeg", "prores")
LOOKAHEAD_FRAMES = 2
PROGRESSIVE_FIELD_ORDERS = (0, 1)  # FFmpeg's AV_FIELD_UNKNOWN and AV_FIELD_PROGRESSIVE.
MAX_LEAD_IN_SECONDS = 2.0
KEYFRAME_PROBE_INTERVAL_SECONDS = 0.25


class ContainerVideo(Video):
    """A video that FFmpeg reads. A frame has the same pixels whichever other frames are decoded with it."""

    def __init__(self, encoded: Encoded, demuxer: str, thread_count: int, on_activity: Callable[[], None]) -> None:
        self._reader, self._thread_count = TrackReader(encoded, demuxer, on_activity), thread_count
        self._table = table = self._reader.table
        self.partial_reason, self.notes = self._reader.partial_reason, self._reader.notes
        shown = np.flatnonzero(table.is_shown)
        if not len(shown):
            self.close()
            raise MediaError("the video cannot be decoded: it holds no frames")
        self._packet_of_frame = shown[np.argsort(table.times[shown], kind="stable")]
        self._frame_of_packet = np.full(len(table.times), -1)
        self._frame_of_packet[self._packet_of_frame] = np.arange(len(shown))
        self.times = table.times[self._packet_of_frame] - table.times[self._packet_of_frame[0]]
        last_period = float(np.median(np.diff(self.times))) if len(shown) > 1 else 0.0
        self.duration = float(self.times[-1]) + (last_period or table.frame_period)
        self.keyframe_indices = self._get_frame_indices(table.keyframes)

        stream = self._reader.stream
        self._decoder = context = stream.codec_context
        self.tags = stream.container.metadata | stream.metadata
        self._setup_index = -1
        is_ordered = bool((np.diff(self._packet_of_frame) > 0).all())
        self._counts_output = demuxer in UNTIMED_DEMUXERS and context.has_b_frames and is_ordered
        is_exact = context.name in ONE_FRAME_PER_PACKET_CODECS and context.field_order in PROGRESSIVE_FIELD_ORDERS
        self._lookahead = 0 if is_exact and not self._counts_output else LOOKAHEAD_FRAMES
        self._can_skip = context.name in ("h264", "hevc", "mpeg2video") and not self._counts_output
        self._converter = FrameConverter(float(stream.sample_aspect_ratio or 1))
        self._has_decoded_frame = False
        # A capture may start between keyframes. No player shows those frames, so a short lead-in is not damage.
        first_keyframe = int(self.keyframe_indices[0]) if len(self.keyframe_indices) else 0
        self._lead_in_count = first_keyframe if self.times[first_keyframe] <= MAX_LEAD_IN_SECONDS else 0

    def close(self) -> None:
        self._reader.close()

    def _get_frame_indices(self, packet_indices: Integers) -> Integers:
        indices = np.unique(self._frame_of_packet[packet_indices])
        return indices[indices >= 0]

    def find_cut_candidates(self) -> Integers:
        """Return keyframes, the frame before each that comes early, and frames whose packet size spikes."""
        keyframes = self.keyframe_indices
        _, first_in_interval = np.unique(self.times[keyframes] // KEYFRAME_PROBE_INTERVAL_SECONDS, return_index=True)
        # Encoders insert a keyframe at a cut, before the regular interval is over.
        intervals = np.diff(keyframes)
        early_keyframes = keyframes[1:][intervals < intervals.max(initial=0) - LOOKAHEAD_FRAMES]
        spikes = self._get_frame_indices(self._table.find_size_spikes())
        return np.unique(np.concatenate([keyframes[first_in_interval], early_keyframes - 1, early_keyframes, spikes]))

    def decode_raw_frames(self, indices: Iterable[int]) -> Iterator[RawFrame]:
        requested = np.unique(np.fromiter(indices, int))
        requested = requested[(requested >= 0) & (requested < len(self))]
        pending = deque(requested.tolist())
        needed = np.unique(np.minimum(requested[:, None] + np.arange(self._lookahead + 1), len(self) - 1))
        needed_packets = np.sort(self._packet_of_frame[needed])
        needed_packet_set, previous_index = set(needed_packets.tolist()), -1
        for start, stop in self._plan_runs(needed_packets):
            for index, frame in self._decode_run(start, stop, needed_packet_set):
                if index <= previous_index:
                    continue
                previous_index, self._has_decoded_frame = index, True
                answered = []
                while pending and pending[0] <= index:
                    if (request := pending.popleft()) >= index - self._lookahead:
                        answered.append(request)
                    else:
                        self._record_damage(request)
                yield RawFrame(
                    index,
                    (frame.width, frame.height),
                    tuple(answered),
                    partial(self._converter.create_thumbnail, frame),
                    partial(self._converter.convert_frame, frame, index, float(self.times[index])),
                )
        if pending and not self._has_decoded_frame:
            raise MediaError("the video cannot be decoded: none of the requested frames is readable")
        if pending and pending[0] < len(self) - self._lookahead:
            self._record_damage(pending[-1])
        self.partial_reason = self.partial_reason or self._reader.partial_reason

    def _record_damage(self, frame_index: int) -> None:
        if frame_index >= self._lead_in_count:
            self.partial_reason = self.partial_reason or DAMAGE_REASON

    def _plan_runs(self, packet_indices: Integers) -> list[tuple[int, int]]:
        """Return the disjoint ranges of packets that must be decoded for the sorted `packet_indices`."""
        runs: list[tuple[int, int]] = []
        starts = self._table.find_start_packets(packet_indices)
        for start, index in sorted(zip(starts.tolist(), packet_indices.tolist(), strict=True)):
            if runs and start < runs[-1][1]:
                runs[-1] = (runs[-1][0], max(runs[-1][1], index + 1))
            else:
                runs.append((start, index + 1))
        return runs

    def _reset_decoder(self, start: int) -> None:
        """Put the decoder in the state that decoding from the start of the file leaves at packet `start`."""
        setup_packets = self._table.setup_packets
        if start < self._setup_index and len(setup_packets) > 1:
            self._decoder, self._setup_index = self._reader.create_decoder(), -1
        decoder = self._decoder
        if not decoder.is_open:
            decoder.options = {"max_pixels": str(MAX_FRAME_PIXELS)}
            decoder.thread_type, decoder.thread_count = "AUTO", self._thread_count
        for index, packet in setup_packets.items():
            if self._setup_index < index < start:
                decoder.flush_buffers()
                decoder.skip_frame = "DEFAULT"
                self._send_packet(packet, -1)
                self._send_packet(None, -1)
                self._setup_index = index
        decoder.flush_buffers()

    def _send_packet(self, packet: Any, frame_index: int) -> list[Any]:
        """Return the frames that `packet` completes; None drains the decoder. An error is damage at `frame_index`."""
        try:
            return list(self._decoder.decode(packet))
        except av.FFmpegError:
            self._record_damage(frame_index)
            return []

    def _decode_packets(self, start: int, stop: int, needed_packets: set[int]) -> Iterator[Any]:
        self._reset_decoder(start)
        frame_index = -1
        for index, packet in self._reader.read_range(start, stop):
            # The decoder copies the timestamp to the frame, which identifies the frame's packet.
            packet.pts = packet.dts = index
            self._decoder.skip_frame = "NONREF" if self._can_skip and index not in needed_packets else "DEFAULT"
            frame_index = int(self._frame_of_packet[index])
            frames = self._send_packet(packet, frame_index)
            if index in self._table.setup_packets:
                self._setup_index = max(self._setup_index, index)
            yield from frames
        yield from self._send_packet(None, frame_index)

    def _decode_run(self, start: int, stop: int, needed_packets: set[int]) -> Iterator[tuple[int, Any]]:
        """Yield the index and picture of each intact frame from packet `start` up to packet `stop`."""
        times = self._table.times
        for output_count, frame in enumerate(self._decode_packets(start, stop, needed_packets)):
            packet_index = start + output_count if self._counts_output else frame.pts
            if packet_index is None or not start <= packet_index < stop:
                continue
            # The leading frames of an open GOP refer to the previous GOP, which was not decoded.
            if (start and times[packet_index] < times[start]) or (index := self._frame_of_packet[packet_index]) < 0:
                continue
            if frame.is_corrupt:
                self._record_damage(index)
            else:
                yield int(index), frame
