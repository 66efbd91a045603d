"""Filters a directory for frontal, sharp portraits of one person."""

import math
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath

from facetell.arrays import Floats, Rgb
from facetell.datasets.building import make_safe_name
from facetell.datasets.directories import list_media_files
from facetell.datasets.identifiers import fold_spelling
from facetell.datasets.tables import decode_text
from facetell.errors import DataError, MediaError
from facetell.faces.crop import CropConfig, crop_face, project_landmarks
from facetell.faces.detection import FaceDetector, detect_faces
from facetell.faces.geometry import Detection
from facetell.faces.quality import measure_sharpness
from facetell.files import compute_sha256
from facetell.media.image import read_image
from facetell.parallel import map_ordered
from facetell.progress import track_progress

MIN_WIDTH_PX, MIN_CONFIDENCE, MIN_SHARPNESS = 96, 0.95, 0.1
MAX_YAW_RATIO, MAX_ROLL_DEGREES = 0.2, 20


@dataclass(frozen=True)
class Portrait:
    """`name` is the path relative to the portraits' directory. Copies of one file have the same `digest`."""

    path: Path
    name: str
    digest: str
    face: Detection
    image_shape: tuple[int, ...]

    @property
    def stem(self) -> str:
        return make_safe_name(self.path.stem, self.name)

    def read_image(self) -> Rgb:
        return read_image(self.path)

    def read_crop(self, config: CropConfig) -> tuple[Rgb, Floats]:
        """Return the face's crop, and its landmarks in fractions of the crop's side."""
        return crop_face(self.read_image(), self.face, config), project_landmarks(self.face, config, self.image_shape)


class PortraitIndex:
    """Finds portraits by relative path, absolute path, file name or stem, in any letter case and Unicode form."""

    def __init__(self, paths: Mapping[str, Path]) -> None:
        self._paths = paths
        self._names: dict[str, set[str]] = defaultdict(set)
        for name, path in paths.items():
            for spelling in (name, path.name, path.stem, path.as_posix()):
                self._names[fold_spelling(spelling)].add(name)

    def find_names(self, text: str, location: str) -> set[str]:
        """Return the names of the portraits that `text` can mean; at least one."""
        spelling = PureWindowsPath(text).as_posix()
        if not (names := self._names.get(fold_spelling(spelling))):
            raise DataError(f"{location}: there is no portrait named '{text}'")
        return {spelling} if spelling in self._paths else names


def list_portraits(directory: Path) -> dict[str, Path]:
    """Return the absolute path of each media file by its name: its path relative to `directory`."""
    if not directory.is_dir():
        raise DataError(f"{directory} is not a directory of portraits")
    return {path.relative_to(directory).as_posix(): path.absolute() for path in list_media_files(directory)}


def read_exclusions(path: Path, index: PortraitIndex) -> set[str]:
    """Return the names of the portraits that the file at `path` lists, one per line."""
    names = set()
    for line_number, line in enumerate(decode_text(path.read_bytes(), path).splitlines(), 1):
        if (text := line.strip().strip('"')) and not text.startswith("#"):
            names |= index.find_names(text, f"{path}, line {line_number}")
    return names


def load_portrait(path: Path, name: str, detector: FaceDetector) -> Portrait | str:
    """Return the portrait, or why it is rejected."""
    try:
        image = read_image(path)
        faces = sorted(detect_faces(detector, image, min(image.shape[:2]) / 10), key=lambda face: -face.width)
    except MediaError as error:
        return str(error)
    if not (faces := [face for face in faces if face.confidence >= MIN_CONFIDENCE]):
        return "no clear face"
    face = faces[0]
    eye_dx, eye_dy = face.landmarks[1] - face.landmarks[0]
    rejections = {
        "several faces": len(faces) > 1 and faces[1].width > face.width / 2,
        "too small": face.width < MIN_WIDTH_PX,
        "not frontal": face.yaw_ratio > MAX_YAW_RATIO
        or abs(math.degrees(math.atan2(eye_dy, eye_dx))) > MAX_ROLL_DEGREES,
        "blurred": measure_sharpness(crop_face(image, face, CropConfig())) < MIN_SHARPNESS,
    }
    reason = next((reason for reason, applies in rejections.items() if applies), None)
    return reason or Portrait(path, name, compute_sha256(path), face, image.shape)


def filter_portraits(
    paths: Mapping[str, Path], excluded_names: set[str], detector: FaceDetector
) -> dict[str, Portrait | str]:
    """Return `load_portrait`'s result by name, also rejecting `excluded_names` and copies."""
    results = map_ordered(lambda n: "excluded" if n in excluded_names else load_portrait(paths[n], n, detector), paths)
    portraits = dict(zip(paths, track_progress(results, "Screening", len(paths)), strict=True))
    first_names: dict[str, str] = {}
    for name, portrait in portraits.items():
        if isinstance(portrait, Portrait) and (first_name := first_names.setdefault(portrait.digest, name)) != name:
            portraits[name] = f"a copy: of {first_name}"
    return portraits
