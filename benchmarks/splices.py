"""Scans edits of the corpus's videos, and writes the tables on segments in docs/method.md.

python -m benchmarks.splices [splices] [long_reals] [--positions N] [--split val|test]
"""

import argparse
import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import cycle, islice
from pathlib import Path

import av
import cv2
import numpy as np

from benchmarks.inputs import find_video, loop_video
from benchmarks.measure import Rows, write_rows
from facetell import Scanner, ScanResult, Verdict
from facetell.arrays import Rgb
from facetell.augmentation.transforms import resize_image
from facetell.media.readers import open_video
from facetell.media.sampling import FrameSampler, Sampling

FPS, WIDTH, HEIGHT = 10, 640, 480
CLIP_SECONDS, VIDEO_SECONDS, SEGMENT_SECONDS = 18, 30, (1, 3, 10)
# The forgeries of each original, by split.
FORGERIES = {
    "val": {
        "youtube/c23/videos/720.mp4": [
            f"{method}/c23/videos/720_672.mp4" for method in ("Face2Face", "NeuralTextures", "FaceShifter")
        ],
        "youtube/c40/videos/720.mp4": ["Deepfakes/c40/videos/720_672.mp4"],
    },
    "test": {"videos/035.mp4": ["035_036.mp4"], "videos/634.mp4": ["634_660.mp4"]},
}
REAL_VIDEOS = [*FORGERIES["val"], "13__talking_against_wall.mp4"]
SHORT_SECONDS, REPEATED_SECONDS, JOINED_SECONDS = 6, 90, 600


def read_clip(path_suffix: str) -> list[Rgb]:
    """Return the first `CLIP_SECONDS` at `FPS`, scaled to `HEIGHT`."""
    with open_video(find_video(path_suffix)) as video:
        frames = FrameSampler(video, Sampling(rate=FPS, time_range=(0, CLIP_SECONDS))).decode_planned_frames()
        return [resize_image(f.image, f.image.shape[1] * HEIGHT // len(f.image), HEIGHT) for f in frames]


def crop_clip(frames: Sequence[Rgb], reference: Rgb | None = None) -> list[Rgb]:
    """Crop to `WIDTH`, at the centre or where the first frame matches `reference`, so that a splice shows no cut."""
    left = (frames[0].shape[1] - WIDTH) // 2
    if reference is not None:
        left = int(cv2.matchTemplate(frames[0], reference, cv2.TM_SQDIFF).argmin())
    return [frame[:, left : left + WIDTH] for frame in frames]


def extend_clip(frames: Sequence[Rgb]) -> list[Rgb]:
    """Play `frames` forwards and then backwards, for `VIDEO_SECONDS`."""
    return list(islice(cycle([*frames, *frames[-2:0:-1]]), VIDEO_SECONDS * FPS))


def encode_video(path: Path, frames: Sequence[Rgb]) -> Path:
    with av.open(str(path), "w") as container:
        stream = container.add_stream("libx264", FPS, options={"preset": "veryfast", "crf": "18", "threads": "1"})
        stream.codec_context.width, stream.codec_context.height = WIDTH, HEIGHT
        for image in frames:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(np.ascontiguousarray(image), format="rgb24")))
        container.mux(stream.encode())
    return path


def read_aligned_pairs(split: str) -> Iterator[tuple[list[Rgb], list[Rgb]]]:
    for original, forgeries in FORGERIES[split].items():
        real = read_clip(original)
        for forgery in forgeries:
            forged = crop_clip(read_clip(forgery))
            yield extend_clip(crop_clip(real, forged[0])), extend_clip(forged)


def has_confirmed_overlap(result: ScanResult, start: float, end: float) -> bool:
    return any(
        segment.verdict is Verdict.LIKELY_FAKE and segment.start < end and start < segment.end
        for face in result.faces
        for segment in face.segments
    )


def measure_splices(scanner: Scanner, directory: Path, position_count: int, split: str) -> Rows:
    """A spliced video is scanned only where its forged segment alone is `likely_fake`."""
    rng, path = np.random.default_rng(0), directory / "splice.mp4"
    counts: dict[int, Counter[str]] = {seconds: Counter() for seconds in SEGMENT_SECONDS}
    for real, forged in read_aligned_pairs(split):
        for seconds, count in counts.items():
            for first in rng.integers(0, (VIDEO_SECONDS - seconds) * FPS, position_count).tolist():
                stop = first + seconds * FPS
                count["made"] += 1
                if scanner.scan(encode_video(path, forged[first:stop])).verdict is not Verdict.LIKELY_FAKE:
                    continue
                result = scanner.scan(encode_video(path, real[:first] + forged[first:stop] + real[stop:]))
                count["fake alone"] += 1
                count["cleared"] += result.verdict is Verdict.LIKELY_REAL
                count["located"] += has_confirmed_overlap(result, first / FPS, stop / FPS)
    for seconds, count in counts.items():
        yield [
            f"{seconds} s, {split} split",
            *(str(count[name]) for name in ("made", "fake alone", "located", "cleared")),
        ]


def measure_long_reals(scanner: Scanner, directory: Path) -> Rows:
    """The real videos in short pieces, each video repeated, and all their pieces joined and repeated."""
    clips = [crop_clip(read_clip(name)) for name in REAL_VIDEOS]
    step = SHORT_SECONDS * FPS
    pieces = [clip[start : start + step] for clip in clips for start in range(0, CLIP_SECONDS * FPS, step)]
    joined = [frame for piece in pieces[0::3] + pieces[1::3] + pieces[2::3] for frame in piece]

    def scan_clip(frames: Sequence[Rgb], repeated_seconds: float = 0) -> Verdict:
        path = encode_video(directory / "real.mp4", frames)
        if repeated_seconds:
            path = loop_video(path, directory / "repeated.mp4", repeated_seconds)
        return scanner.scan(path).verdict

    verdicts = {
        f"{SHORT_SECONDS} s": [scan_clip(piece) for piece in pieces],
        f"{REPEATED_SECONDS} s, repeated": [scan_clip(clip, REPEATED_SECONDS) for clip in clips],
        f"{JOINED_SECONDS} s, joined and repeated": [scan_clip(joined, JOINED_SECONDS)],
    }
    for name, values in verdicts.items():
        columns = (Verdict.LIKELY_FAKE, Verdict.INCONCLUSIVE, Verdict.LIKELY_REAL)
        yield [name, str(len(values)), *(str(values.count(verdict)) for verdict in columns)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", choices=["splices", "long_reals"])
    parser.add_argument("--positions", type=int, default=3, help="random positions per forgery and segment length")
    parser.add_argument("--split", choices=FORGERIES, default="val", help="the videos to splice")
    arguments, scanner = parser.parse_args(), Scanner()
    tables = arguments.tables or ["splices", "long_reals"]
    with tempfile.TemporaryDirectory() as directory:
        if "splices" in tables:
            header = ["Segment", "Cases", "Fake when alone", "Of those, spliced: fake and located", "Cleared"]
            rows = measure_splices(scanner, Path(directory), arguments.positions, arguments.split)
            write_rows("method.md", "splices", header, list(rows))
        if "long_reals" in tables:
            header = ["Real videos of", "Count", "Likely fake", "Inconclusive", "Likely real"]
            write_rows("method.md", "long_reals", header, list(measure_long_reals(scanner, Path(directory))))


if __name__ == "__main__":
    main()
