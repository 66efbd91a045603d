"""The evidence directory: one subdirectory per result, and a list of checksums over all of them."""

import hashlib
import json
import re
import shutil
from pathlib import Path

from facetell.errors import SettingsError
from facetell.files import compute_sha256, validate_output_path, write_atomically, write_text
from facetell.pipeline.results import ScanOutput, ScanResult

CHECKSUM_FILE_NAME = "SHA256SUMS"
RESULT_FILE_NAME = "result.json"
IMAGE_INDEX_FILE_NAME = "images.json"
MAX_NAME_LENGTH = 60
_CHECKSUM_LINE = re.compile(r"^([0-9a-f]{64})  ([\w-][\w.-]*/[\w-][\w.-]*)\r?\n", re.ASCII | re.MULTILINE)


def read_checksums(directory: Path) -> dict[str, str]:
    """Return the listed SHA-256 by relative path."""
    text = (directory / CHECKSUM_FILE_NAME).read_text(encoding="utf-8", errors="replace")
    return {name: sha256 for sha256, name in _CHECKSUM_LINE.findall(text)}


def find_altered_files(directory: Path) -> list[str]:
    """Return the relative paths that are missing, unlisted, or differ from their listed checksums."""
    actual = {
        path.relative_to(directory).as_posix(): compute_sha256(path)
        for path in directory.glob("[!.]*/[!.]*")
        if path.is_file()
    }
    return sorted({name for name, _ in actual.items() ^ read_checksums(directory).items()})


def _format_checksums(checksums: dict[str, str]) -> str:
    return "".join(f"{sha256}  {name}\n" for name, sha256 in checksums.items())


def _get_entry_name(result: ScanResult, file_uri: str) -> str:
    """Return a portable name that differs for every file, content and setting, so that no evidence is overwritten."""
    settings = result.model, result.face_detector, result.trust_list_sha256, result.options
    digest = hashlib.sha256(repr((file_uri, result.sha256, result.verdict.value, settings)).encode()).hexdigest()
    file_name = re.sub(r"[^A-Za-z0-9-]+", "_", Path(result.path).name).strip("_-")[:MAX_NAME_LENGTH]
    return f"{file_name or 'file'}-{digest[:12]}"


def _create_entry_files(output: ScanOutput, file_uri: str) -> dict[str, bytes]:
    """Return the contents by file name. A frame that shows several faces is stored once."""
    files: dict[str, bytes] = {}
    frame_names: dict[bytes, str] = {}
    image_index = []
    for face_number, face_images in enumerate(output.face_images, 1):
        for rank, image in enumerate(face_images.evidence_frames, 1):
            prefix = f"face-{face_number}" + ("" if image.time is None else f"-at-{image.time:.3f}s")
            names = {
                "frame": frame_names.setdefault(image.frame, f"frame-{len(frame_names) + 1}.png"),
                "crop": f"{prefix}-crop.png",
                "heat_map": f"{prefix}-heat-map.png" if image.heat_map else None,
            }
            files |= {name: getattr(image, attribute) for attribute, name in names.items() if name}
            position = {"face": face_number, "rank": rank, "time": image.time, "box": image.box}
            image_index.append(position | {"fake_probability": image.fake_probability} | names)
    if image_index:
        files[IMAGE_INDEX_FILE_NAME] = json.dumps(image_index, indent=2).encode() + b"\n"
    # This one is listed last, and so marks an entry as complete.
    files[RESULT_FILE_NAME] = json.dumps(output.result.to_dict() | {"file_uri": file_uri}).encode() + b"\n"
    return files


class EvidenceWriter:
    """The constructor only reads. The caller holds the lock on `directory`."""

    def __init__(self, directory: Path, resume: bool) -> None:
        self._directory = directory
        self._checksums: dict[str, str] = {}
        if not resume:
            validate_output_path(directory, "Add --resume to continue it, or choose another name.")
        elif (directory / CHECKSUM_FILE_NAME).is_file():
            self._checksums = read_checksums(directory)
            if (directory / CHECKSUM_FILE_NAME).read_bytes().count(b"\n") != len(self._checksums):
                raise SettingsError(f"cannot resume: facetell did not write {directory / CHECKSUM_FILE_NAME}")
        else:
            validate_output_path(directory, "It is not an evidence directory; choose another name.")

    def open_for_appending(self) -> None:
        """Create the checksum list, or drop a line of it that was being written."""
        write_text(self._directory / CHECKSUM_FILE_NAME, _format_checksums(self._checksums))

    def has_entry(self, result: ScanResult, file_uri: str) -> bool:
        return f"{_get_entry_name(result, file_uri)}/{RESULT_FILE_NAME}" in self._checksums

    def add_entry(self, output: ScanOutput, file_uri: str) -> None:
        if self.has_entry(output.result, file_uri):
            return
        entry_name, files = _get_entry_name(output.result, file_uri), _create_entry_files(output, file_uri)
        shutil.rmtree(self._directory / entry_name, ignore_errors=True)  # An interrupted run did not list it.
        with write_atomically(self._directory / entry_name) as temporary_directory:
            temporary_directory.mkdir()
            for name, data in files.items():
                (temporary_directory / name).write_bytes(data)
        checksums = {f"{entry_name}/{name}": hashlib.sha256(data).hexdigest() for name, data in files.items()}
        new_checksums = {name: sha256 for name, sha256 in checksums.items() if self._checksums.get(name) != sha256}
        with (self._directory / CHECKSUM_FILE_NAME).open("ab") as file:
            file.write(_format_checksums(new_checksums).encode())
        self._checksums |= checksums
