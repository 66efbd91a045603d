"""Opens a video container, selects the track that players show, and seeks to any of its packets."""

import io
from collections.abc import Callable, Iterator
from itertools import chain, islice
from typing import Any

import av
from av.stream import Discard, Disposition

from facetell.errors import ErrorCode, MediaError
from facetell.media.limits import MAX_FRAME_PIXELS, check_pixels
from facetell.media.packets import NO_TIMESTAMP, PacketTableBuilder, get_offset, get_timestamp
from facetell.media.sources import Encoded
from facetell.media.truncation import has_appended_movie, is_truncated

DAMAGE_REASON = "a part of the video is damaged"
MAX_SKIPPED_PACKETS = 500  # A longer distance is covered by seeking.
SEEK_MARGIN_SECONDS = 1  # Some demuxers seek by decoding time, which precedes presentation time.
_COVER_DISPOSITIONS = Disposition.attached_pic | Disposition.timed_thumbnails


class TrackReader:
    """Reads the packets of a file's default video track by index."""

    def __init__(self, encoded: Encoded, demuxer: str, on_activity: Callable[[], None]) -> None:
        self._encoded, self._demuxer, self._on_activity = encoded, demuxer, on_activity
        self.partial_reason: str | None = None
        self.notes: tuple[str, ...] = ()
        self._container = self._open_container()
        try:
            self._index_tracks()
        except BaseException:
            self.close()
            raise
        self._packets: Iterator[Any] = iter(())
        self._next_index = len(self.table.times)
        self._can_seek = True

    def close(self) -> None:
        # The suspended generator refers to `self`. That cycle would keep the decoder's frames until a collection.
        self._packets = iter(())
        self._container.close()

    def _open_container(self) -> Any:
        options = {"protocol_whitelist": "file", "max_pixels": str(MAX_FRAME_PIXELS)}
        if self._demuxer == "mov":
            options["export_xmp"] = "1"
        encoded = self._encoded
        file = io.BytesIO(encoded) if isinstance(encoded, bytes) else f"file:{encoded.absolute()}"
        try:
            container = av.open(file, "r", format=self._demuxer, options=options)
        except (av.FFmpegError, ValueError) as error:
            is_cut = is_truncated(encoded, self._demuxer)
            cause = "it was cut off before its index" if is_cut else "its header is damaged"
            raise MediaError(f"the video cannot be decoded: {cause}") from error
        container.flags |= av.container.Flags.gen_pts.value
        return container

    def _read_packets(self, *streams: Any) -> Iterator[Any]:
        try:
            for packet in self._container.demux(streams):
                self._on_activity()
                if packet.size:
                    yield packet
        except av.FFmpegError, IndexError:  # PyAV raises the latter when damage makes a new stream appear.
            self.partial_reason = self.partial_reason or DAMAGE_REASON

    def _index_tracks(self) -> None:
        all_streams = self._container.streams
        streams = [stream for stream in all_streams.video if not stream.disposition & _COVER_DISPOSITIONS]
        if not streams:
            raise MediaError(
                f"{'audio only' if all_streams.audio else 'no video'}: there is no picture to scan",
                ErrorCode.UNSUPPORTED_FORMAT,
            )
        for stream in all_streams.audio:
            stream.discard = Discard.all
        if is_truncated(self._encoded, self._demuxer):
            self.partial_reason = "the file is shorter than its container declares"
        elif has_appended_movie(self._encoded, self._demuxer):
            self.partial_reason = "a second video file is appended to the first, and was not scanned"
        builders = {stream.index: PacketTableBuilder(stream, self._demuxer) for stream in streams}
        for packet in self._read_packets(*streams):
            builders[packet.stream_index].add_packet(packet)
            # A splice breaks a transport stream's continuity counter. Real damage there shows when it is decoded.
            if packet.is_corrupt and self._demuxer != "mpegts":
                self.partial_reason = self.partial_reason or DAMAGE_REASON
        self.stream = self._select_track(streams, {index: len(builder) for index, builder in builders.items()})
        self.table = builders[self.stream.index].build_table()

    def _select_track(self, streams: list[Any], packet_counts: dict[int, int]) -> Any:
        """Return the first default track, preferring moving ones, and record what the other tracks hold."""

        def rank_track(stream: Any) -> tuple[bool, bool, bool]:
            packet_count = packet_counts[stream.index]
            return packet_count > 0, bool(stream.disposition & Disposition.default), packet_count > 1

        selected = max(streams, key=rank_track)
        if not selected.codec_context:
            raise MediaError("the video cannot be decoded: its codec is unknown", ErrorCode.UNSUPPORTED_FORMAT)
        if not selected.codec_context.width:  # FFmpeg discards a size that is past `max_pixels`.
            limit = MAX_FRAME_PIXELS // 10**6
            raise MediaError(f"the video's frames are damaged, or past the limit of {limit} megapixels")
        check_pixels(selected.codec_context.width, selected.codec_context.height, MAX_FRAME_PIXELS)
        track_count = sum(count > 1 for index, count in packet_counts.items() if index != selected.index) + 1
        if track_count > 1:
            reason = f"the file has {track_count} video tracks, and only the default one was scanned"
            self.partial_reason = self.partial_reason or reason
        if len(self._container.streams.video) > track_count:
            self.notes = ("the file has a further video track, such as cover art, that was not scanned",)
        return selected

    def create_decoder(self) -> Any:
        """Return an unopened decoder with the track's initial parameters."""
        self._reopen_container()
        return self.stream.codec_context

    def read_range(self, start_index: int, stop_index: int) -> Iterator[tuple[int, Any]]:
        """Yield the index and packet from `start_index`, which is 0 or a keyframe, up to `stop_index`."""
        if not 0 <= start_index - self._next_index <= MAX_SKIPPED_PACKETS:
            self._seek_packet(start_index)
        for packet in islice(self._packets, stop_index - self._next_index):
            self._next_index += 1
            if self._next_index > start_index:
                yield self._next_index - 1, packet

    def _reopen_container(self) -> None:
        stream_index = self.stream.index
        self.close()
        self._container = self._open_container()
        self.stream = self._container.streams[stream_index]
        self._packets, self._next_index = self._read_packets(self.stream), 0

    def _seek_packet(self, index: int) -> None:
        """Position the reader at or before packet `index`. If seeking misses it once, the file is read in sequence."""
        if self._can_seek:
            if not self._try_seek(index):
                self._can_seek = index == 0  # Several demuxers can seek to any keyframe but the first.
                self._reopen_container()
        elif index < self._next_index:
            self._reopen_container()

    def _try_seek(self, index: int) -> bool:
        table = self.table
        timestamp, offset = int(table.timestamps[index]), int(table.offsets[index])
        if timestamp == NO_TIMESTAMP or offset < 0:
            return False
        try:
            margin = round(SEEK_MARGIN_SECONDS / float(self.stream.time_base))
            self._container.seek(max(timestamp - margin, int(table.timestamps[0])), stream=self.stream)
        except av.FFmpegError:
            return False
        packets = self._read_packets(self.stream)
        for packet in packets:
            if (get_timestamp(packet), get_offset(packet), packet.size) == (timestamp, offset, table.sizes[index]):
                self._packets, self._next_index = chain([packet], packets), index
                return True
            if get_offset(packet) > offset:
                break
        return False
