"""The frames that the evidence for one file shows, with a numbered box on each face."""

from collections import defaultdict
from dataclasses import dataclass

from facetell.pipeline.results import Box, FaceResult, ScanOutput
from facetell.report.formatting import rank_faces
from facetell.report.label_layout import Label, place_labels

MAX_REPORT_FRAMES = 4

type FrameKey = tuple[int, float | None]  # FaceResult.part and the time


@dataclass(frozen=True)
class FaceMarker:
    """Face `number` in one frame, with its score in that frame."""

    number: int
    face: FaceResult
    box: Box
    fake_probability: float | None


@dataclass(frozen=True)
class AnnotatedFrame:
    """`size` is the coordinate space of the boxes. `jpeg` is None for an examined frame without a stored preview."""

    part: int
    time: float | None
    size: tuple[int, int]
    jpeg: bytes | None
    markers: list[FaceMarker]

    def place_labels(self) -> list[Label]:
        return place_labels([(str(marker.number), marker.box) for marker in self.markers], self.size)


def _group_markers_by_frame(faces: tuple[FaceResult, ...]) -> defaultdict[FrameKey, list[FaceMarker]]:
    markers: defaultdict[FrameKey, list[FaceMarker]] = defaultdict(list)
    for number, face in enumerate(faces, 1):
        observations = {face.time: (face.box, face.fake_probability)}
        observations |= {entry.time: (entry.box, entry.fake_probability) for entry in face.timeline}
        for time, (box, fake_probability) in observations.items():
            markers[face.part, time].append(FaceMarker(number, face, box, fake_probability))
    return markers


def select_frames(output: ScanOutput, all_examined: bool) -> list[AnnotatedFrame]:
    """Return, in time order, the most suspicious faces' peak frames or, with `all_examined`, every examined frame."""
    result = output.result
    if not (result.width and result.height):
        return []
    jpegs: dict[FrameKey, bytes] = {}
    sizes = {0: (result.width, result.height)}
    for number, face in rank_faces(result) if output.face_images else ():
        images = output.face_images[number - 1]
        if images.frame and (all_examined or len(jpegs) < MAX_REPORT_FRAMES):
            sizes.setdefault(face.part, images.frame_size)
            jpegs.setdefault((face.part, face.time), images.frame)
    if all_examined and result.kind == "video":
        jpegs = {(0, preview.time): preview.jpeg for preview in output.frame_previews} | jpegs
    if output.preview and (not jpegs or result.kind == "photo"):
        jpegs.setdefault((0, None), output.preview)
    markers = _group_markers_by_frame(result.faces)
    keys = {*jpegs, *(key for key in markers if all_examined and key[0] == 0)}
    return [
        AnnotatedFrame(part, time, sizes[part], jpegs.get((part, time)), markers[part, time])
        for part, time in sorted(keys, key=lambda key: (key[0], key[1] or 0))
    ]
