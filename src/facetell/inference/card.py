"""The JSON card that makes a bundle describe itself."""

import hashlib
import json
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field

from facetell.errors import BundleError, SettingsError
from facetell.faces.crop import CropConfig
from facetell.faces.quality import QualityThresholds
from facetell.files import write_text
from facetell.inference.adjustment import ExitBand, LinearHead, ReliabilityModel
from facetell.inference.calibration import Calibration
from facetell.inference.inputs import InputFormat
from facetell.settings import Settings, validate_settings

FORMAT = 2
# The fields of format 2 that change a score. Their defaults are what a card of format 1 implies.
FORMAT_2_FIELDS = {"framing_scales", "early_exit", "linear_head", "reliability"}

type RateBasis = Literal["calibration", "test", "val"]
# In order of preference: what a user's own files show comes first, and the data that set the thresholds last.
RATE_UNITS: dict[RateBasis, str] = {
    "calibration": "calibration files (cross-validated)",
    "test": "test faces",
    "val": "validation faces",
}


def _get_backbone_name(network: Any) -> str:
    match network:
        case {"name": "timm", "settings": {"trunk": trunk}}:
            return str(trunk)
        case {"name": name, "settings": {"trunk": trunk}}:
            return f"{name} on {trunk}"
        case {"name": name}:
            return str(name)
    return "unnamed"


class Architecture(Settings):
    name: str
    settings: dict[str, Any]
    parameters: int

    @property
    def summary(self) -> str:
        """The trunk where there is one, and of an ensemble each member's."""
        members = self.settings.get("members") if self.name == "ensemble" else None
        if isinstance(members, list):
            return " + ".join(_get_backbone_name(member) for member in members)
        return _get_backbone_name(self.model_dump())


class Source(Settings):
    real: int
    fake: int
    credit: str = ""


class Training(Settings):
    sources: dict[str, Source]
    steps: int
    batch_images: int
    commit: str | None
    manifest_sha256: str


class ErrorRates(Settings):
    """Verdicts on one set of samples, as fractions of each class. Without fakes there is no `auc` or fake rates."""

    reals: int
    fakes: int
    auc: float | None
    reals_called_fake: float
    reals_called_real: float
    fakes_called_fake: float | None
    fakes_called_real: float | None


class VerdictCounts(Settings):
    """How many faces of one subgroup got each verdict. The rest were inconclusive."""

    reals: int
    reals_called_fake: int
    reals_called_real: int
    fakes: int
    fakes_called_fake: int
    fakes_called_real: int


class Figure(Settings):
    """One further measurement, with what it was measured on."""

    name: str
    value: float
    basis: str


class Card(Settings):
    """`mirror` and `framing_scales` are the test-time transforms.

    A face in a photo is also scored mirrored at each of `framing_scales` times the crop's scale. Any other face is
    also scored mirrored if `mirror` is set.
    """

    format: Literal[2] = 2
    name: str
    terms: str
    architecture: Architecture
    crop: CropConfig
    input: InputFormat
    mirror: bool = False
    framing_scales: tuple[Annotated[float, Field(ge=0.5, le=2)], ...] = Field((0.93, 1.07), max_length=8)
    early_exit: ExitBand | None = None
    linear_head: LinearHead | None = None
    reliability: ReliabilityModel | None = None
    calibration: Calibration
    limits: QualityThresholds
    training: Training
    error_rates: dict[RateBasis, ErrorRates]
    figures: list[Figure] = Field(default_factory=list)
    subgroups: dict[str, dict[str, VerdictCounts]] = Field(default_factory=dict)
    checksums: dict[Literal["model.onnx", "model.safetensors", "trained-on.txt"], str]

    @property
    def tta_crop_configs(self) -> list[CropConfig]:
        """The crops of a face in a photo that `predict_logits` expects, starting with `crop`."""
        return [self.crop.model_copy(update={"scale": self.crop.scale * scale}) for scale in (1, *self.framing_scales)]

    @property
    def identity(self) -> str:
        """The name, and a digest of all that a verdict depends on. `mirror` shows in the calibration."""
        settings = self.model_dump(mode="json", include={"crop", "input", "calibration", "limits"})
        settings |= self.model_dump(mode="json", include=FORMAT_2_FIELDS, exclude_defaults=True)
        return f"{self.name}@{_compute_digest([settings, self.checksums['model.onnx']])[:12]}"

    @property
    def rate_basis(self) -> RateBasis:
        """The key of the `error_rates` that describe this bundle best."""
        return next(basis for basis in RATE_UNITS if basis in self.error_rates)

    @property
    def error_summary(self) -> str:
        rates, unit = self.error_rates[self.rate_basis], RATE_UNITS[self.rate_basis]
        fake_sentence = "No forged ones were measured."
        if rates.fakes:
            fake_sentence = (
                f"Of {rates.fakes:,} forged ones, {rates.fakes_called_fake:.1%} were called likely fake and "
                f"{rates.fakes_called_real:.1%} likely real."
            )
        return (
            f"Of {rates.reals:,} real {unit}, {rates.reals_called_fake:.1%} were called likely fake. "
            f"{fake_sentence} Expect more errors on other kinds of material."
        )


def _compute_digest(values: object) -> str:
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()


def write_card(path: Path, card: Card) -> None:
    """The seal exposes edits and damage. It is a checksum, not a signature."""
    values = card.model_dump(mode="json")
    write_text(path, json.dumps(values | {"seal": _compute_digest(values)}, indent=2) + "\n")


def read_card(path: Path) -> Card:
    try:
        values = json.loads(path.read_bytes())
    except (ValueError, RecursionError) as error:
        raise BundleError(f"{path} is not valid JSON: {error}") from error
    if not isinstance(values, dict) or not isinstance(values.get("format"), int):
        raise BundleError(f"{path} is not a bundle's card: it names no format")
    if values["format"] > FORMAT:
        raise BundleError(f"{path} has format {values['format']}, but this facetell reads up to {FORMAT}; upgrade it")
    if values.pop("seal", None) != _compute_digest(values):
        raise BundleError(f"{path} was changed after export: its seal does not match")
    if values["format"] == 1:
        values["format"] = FORMAT
    try:
        card = validate_settings(Card, values, path)
    except SettingsError as error:
        raise BundleError(str(error)) from error
    if "model.onnx" not in card.checksums or not card.error_rates:
        raise BundleError(f"{path} lacks the checksum of model.onnx or its error rates")
    return card
