"""Larger inputs, generated from the corpus in a scratch directory."""

import shutil
from dataclasses import replace
from itertools import cycle, islice
from pathlib import Path

import av

from benchmarks.measure import get_corpus_directory
from facetell.datasets.manifest import read_manifest, write_manifest
from facetell.datasets.splits import sample_per_class


def list_videos() -> list[Path]:
    return [sample.path for sample in read_manifest(get_corpus_directory() / "videos.csv")]


def find_video(path_suffix: str) -> Path:
    return next(path for path in list_videos() if path.as_posix().endswith(path_suffix))


def copy_images(output_directory: Path, count: int, *source_directories: str) -> list[Path]:
    """Write `count` images of the corpus's `source_directories`, mixed and repeated. Each has a unique trailer."""
    files = [file for name in source_directories for file in (get_corpus_directory() / name).iterdir()]
    output_directory.mkdir(exist_ok=True)
    for index, file in enumerate(islice(cycle(sorted(files, key=lambda file: file.stem[::-1])), count)):
        with shutil.copyfile(file, output_directory / f"{index:05}.jpg").open("ab") as copy:
            copy.write(str(index).encode())
    return sorted(output_directory.iterdir())


def write_crop_manifest(path: Path, count: int) -> Path:
    """Write a manifest of `count` of the corpus's crops, which keep their splits."""
    samples = sample_per_class(read_manifest(get_corpus_directory() / "faces.csv"), count // 2)
    write_manifest(path, [replace(sample, extra={}) for sample in samples])
    return path


def loop_video(source: Path, path: Path, seconds: float) -> Path:
    """Repeat the packets of `source` for `seconds`, without re-encoding them."""
    with av.open(str(source)) as original, av.open(str(path), "w") as output:
        stream = original.streams.video[0]
        output_stream = output.add_stream_from_template(stream)
        packets = [(bytes(p), p.pts, p.dts, p.is_keyframe) for p in original.demux(stream) if p.size]
        time_base = float(stream.time_base)
        length = max(pts for _, pts, _, _ in packets) + round(1 / float(stream.average_rate) / time_base)
        for index, (data, pts, dts, is_keyframe) in enumerate(cycle(packets)):
            shift, packet = index // len(packets) * length, av.Packet(data)
            if (dts + shift) * time_base >= seconds:
                break
            packet.pts, packet.dts, packet.is_keyframe = pts + shift, dts + shift, is_keyframe
            packet.stream, packet.time_base = output_stream, stream.time_base
            output.mux(packet)
    return path


def transcode_to_720p(source: Path, path: Path) -> Path:
    """Encode at 30 frames a second with x264's default quality and keyframe interval."""
    with av.open(str(source)) as original, av.open(str(path), "w") as output:
        stream = output.add_stream("libx264", 30, options={"preset": "faster"})
        stream.codec_context.width, stream.codec_context.height = 1280, 720
        for frame in original.decode(video=0):
            scaled = frame.to_ndarray(width=1280, height=720, format="yuv420p")
            output.mux(stream.encode(av.VideoFrame.from_ndarray(scaled, format="yuv420p")))
        output.mux(stream.encode())
    return path
