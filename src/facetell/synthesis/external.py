"""Generators that are external programs, run once for each fake."""

import json
import subprocess
import tempfile
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Literal

import cv2
import numpy as np
from pydantic import Field, PositiveFloat, PositiveInt

from facetell.arrays import Floats, Rgb
from facetell.augmentation.transforms import estimate_similarity_transform, resize_image
from facetell.errors import FacetellError, SettingsError
from facetell.faces.crop import CropConfig, crop_face
from facetell.files import validate_output_path
from facetell.media.image import write_image
from facetell.settings import Settings, UserPath
from facetell.synthesis.controls import read_fake_with_control
from facetell.synthesis.generators import Forgery, Generator
from facetell.synthesis.portraits import Portrait
from facetell.yaml_settings import load_settings

# The five landmarks of each convention, in fractions of the aligned image's side.
TEMPLATES = {
    "ffhq": np.array([[193.0, 239.9], [318.9, 240.2], [256.6, 314.0], [201.3, 371.4], [313.1, 371.2]]) / 512,
    "arcface": np.array([[38.29, 51.70], [73.53, 51.50], [56.03, 71.74], [41.55, 92.37], [70.73, 92.20]]) / 112,
}


class ProgramInput(Settings):
    """The form in which a program takes a face. `file` is a fixed path in its directory, if it reads one."""

    align: Literal["ffhq", "arcface"] = "ffhq"
    size: PositiveInt = 256
    file: str | None = None


class Program(Settings):
    """`command` may use {target}, {source}, {out}, {seed}, {recipe_folder} and the keys of `choices`.

    One of `choices` is drawn for each fake. The fake is the first file in {out} that matches `result`.
    """

    method: str
    family: str
    folder: UserPath
    command: list[str] = Field(min_length=1)
    target: ProgramInput = ProgramInput()
    source: ProgramInput | None = None
    choices: list[dict[str, str | int | float]] = Field([{}], min_length=1)
    result: str = "*"
    random: bool = False
    timeout: PositiveFloat = 1800


def _align_face(portrait: Portrait, program_input: ProgramInput) -> tuple[Rgb, Floats]:
    """Return the aligned face, and the 2 x 3 map from the portrait's pixels to fractions of its side."""
    transform = estimate_similarity_transform(portrait.face.landmarks, TEMPLATES[program_input.align])
    # Warping at the portrait's own resolution leaves the shrinking to `resize_image`, which does not alias.
    side = round(1 / np.hypot(*transform[:, 0]))
    aligned = cv2.warpAffine(
        portrait.read_image(), transform * side, (side, side), flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REFLECT
    )
    return resize_image(aligned, program_input.size), transform


def _undo_alignment(aligned: Rgb, transform: Floats, portrait: Portrait) -> Rgb:
    flags, size = cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP, portrait.image_shape[1::-1]
    return cv2.warpAffine(aligned, transform * len(aligned), size, flags=flags, borderMode=cv2.BORDER_REFLECT)


def _run_program(program: Program, placeholders: Mapping[str, object]) -> None:
    try:
        command = [argument.format_map(placeholders) for argument in program.command]
    except (KeyError, ValueError, IndexError) as error:
        raise SettingsError(f"the command of {program.method} has an unknown placeholder: {error}") from error
    try:
        subprocess.run(
            command,
            cwd=program.folder,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=program.timeout,
            check=True,
        )
    except subprocess.CalledProcessError as error:
        stderr_tail = error.stderr.decode(errors="replace").strip()[-600:]
        raise FacetellError(f"{program.method} ended with status {error.returncode}: {stderr_tail}") from error
    except (OSError, subprocess.TimeoutExpired) as error:
        raise FacetellError(f"{program.method} could not be run: {error}") from error


def load_external_generator(recipe_path: Path) -> Generator:
    program = load_settings(Program, recipe_path)
    if not program.folder.is_dir():
        raise SettingsError(f"{recipe_path}: {program.method} is not installed in {program.folder}")

    def generate(target: Portrait, source: Portrait, config: CropConfig, seed: int) -> Forgery:
        choice = program.choices[np.random.default_rng(seed).integers(len(program.choices))]
        aligned_target, transform = _align_face(target, program.target)
        inputs = {"target": (aligned_target, program.target.file)}
        if program.source:
            inputs["source"] = _align_face(source, program.source)[0], program.source.file
        with tempfile.TemporaryDirectory() as temporary_directory, ExitStack() as cleanup:
            output_directory = Path(temporary_directory, "out")
            output_directory.mkdir()
            placeholders = {"out": output_directory, "seed": seed, "recipe_folder": recipe_path.parent.absolute()}
            for role, (face, fixed_path) in inputs.items():
                path = (
                    program.folder.absolute() / fixed_path if fixed_path else Path(temporary_directory, f"{role}.png")
                )
                if fixed_path:
                    validate_output_path(path.parent, f"{program.method} reads every file in it, so empty it first.")
                write_image(path, face)
                cleanup.callback(path.unlink, missing_ok=True)
                placeholders[role] = path
            _run_program(program, placeholders | choice)
            if not (results := sorted(filter(Path.is_file, output_directory.glob(program.result)))):
                raise FacetellError(f"{program.method} wrote no file that matches '{program.result}'")
            images = read_fake_with_control(results[0], aligned_target)
        crop, control = (crop_face(_undo_alignment(image, transform, target), target.face, config) for image in images)
        details = {"generated_px": str(len(images[0])), "settings": json.dumps(choice) if choice else ""}
        return Forgery(crop, control, details=details)

    is_random = program.random or len(program.choices) > 1
    return Generator(
        program.method, program.family, generate, program.source is not None, is_random, is_thread_safe=False
    )
