"""Every setting of a training run."""

import math
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt, model_validator

from facetell.augmentation.blending import Region
from facetell.datasets.manifest import Filter
from facetell.datasets.selection import Selection
from facetell.faces.crop import CropConfig
from facetell.faces.quality import QualityThresholds
from facetell.inference.adjustment import ExitBand
from facetell.settings import Settings, UserPath

Fraction = Annotated[float, Field(ge=0, le=1)]
Precision = Literal["auto", "32-true", "bf16-mixed", "16-mixed"]


class NetworkChoice(Settings):
    """`start_from` is a bundle with weights to fine-tune."""

    name: str
    pretrained: bool = True
    settings: dict[str, Any] = Field(default_factory=dict)
    sharpen_blur: bool = False
    start_from: str | None = None


class Stream(Settings):
    """One part of every batch: `count` draws from the training samples that match `where`.

    - `shuffled`: all samples in random order, with each real one `real_repeats` times;
    - `reals`, `fakes`: one class, with its sources interleaved;
    - `pairs`: a fake and the real face that it was made from, under one augmentation;
    - `blends`: a real face and a self-blend of it, under one augmentation;
    - `grafts`: a real face, and the same face with a region of its pixel-aligned fake pasted in.

    Where sources are interleaved, a source's weight is its sample count to the power `source_exponent`.
    A blend or graft covers one of `regions`, chosen at random.
    """

    draw: Literal["shuffled", "reals", "fakes", "pairs", "blends", "grafts"]
    count: PositiveInt
    where: Filter = Field(default_factory=dict)
    unless: Filter = Field(default_factory=dict)
    real_repeats: PositiveInt = 1
    source_exponent: Fraction = 0.0
    regions: list[Region] = Field(["face"], min_length=1)

    @property
    def image_count(self) -> int:
        return self.count * (2 if self.draw in ("pairs", "blends", "grafts") else 1)


class Data(Selection):
    """`crop` is the crops' geometry, for a manifest that does not record it."""

    crop: CropConfig | None = None
    batch: list[Stream] = Field([Stream(draw="reals", count=8), Stream(draw="fakes", count=8)], min_length=1)
    workers: NonNegativeInt = 0


class Augment(Settings):
    """The probability of each augmentation. `chance` is the probability that any is considered.

    `custom` maps the `module:function` name of a user's augmentation to its probability.
    """

    chance: Fraction = 1.0
    flip: Fraction = 0.5
    vertical_flip: Fraction = 0.0
    quarter_turn: Fraction = 0.0
    transpose: Fraction = 0.0
    jitter: Fraction = 0.0
    colour: Fraction = 0.0
    grey: Fraction = 0.0
    enhance: Fraction = 0.0
    retouch: Fraction = 0.0
    erase: Fraction = 0.0
    downscale: Fraction = 0.0
    blur: Fraction = 0.0
    sharpen: Fraction = 0.0
    low_light: Fraction = 0.0
    grain: Fraction = 0.0
    noise: Fraction = 0.0
    h264: Fraction = 0.0
    webp: Fraction = 0.0
    jpeg: Fraction = 0.0
    heavy_compression: Fraction = 0.0
    custom: dict[Annotated[str, Field(pattern=r"^[\w.]+:[\w.]+$")], Fraction] = Field(default_factory=dict)


class Optim(Settings):
    """`steps` overrides `epochs`. `name` is a class in `torch.optim` or `module:Class`; `settings` are its keywords.

    `trunk_rate` multiplies the backbone's learning rate, and 0 freezes it. `frozen` names further modules to freeze.
    `ranking` is the weight of a pairwise ranking loss, and `mask_weight` that of a loss on the evidence map.
    """

    name: str = "adamw"
    settings: dict[str, Any] = Field(default_factory=dict)
    rate: PositiveFloat = 1e-3
    trunk_rate: NonNegativeFloat = 1.0
    frozen: list[str] = Field(default_factory=list)
    weight_decay: NonNegativeFloat = 0.01
    label_smoothing: float = Field(0.0, ge=0, lt=1)
    ranking: NonNegativeFloat = 0.0
    mask_weight: NonNegativeFloat = 0.0
    schedule: Literal["constant", "cosine", "tenth_every_5_epochs"] = "cosine"
    warmup_steps: NonNegativeInt = 0
    steps: PositiveInt | None = None
    epochs: PositiveFloat | None = None
    accumulate: PositiveInt = 1
    clip_norm: PositiveFloat | None = None
    average_decay: float | None = Field(None, gt=0, lt=1)

    @model_validator(mode="after")
    def _validate_length(self) -> Self:
        if self.steps is None and self.epochs is None:
            raise ValueError("give steps or epochs")
        return self


class Distillation(Settings):
    """`teacher` is the directory of a run with the same input format. The weights scale two further loss terms."""

    teacher: UserPath
    logit_weight: NonNegativeFloat = 1.0
    feature_weight: NonNegativeFloat = 1.0


class Run(Settings):
    """`round_steps` is the maximum interval between validations, each of which is followed by a checkpoint."""

    out: UserPath = Path("runs/run")
    seed: NonNegativeInt = 0
    round_steps: PositiveInt = 250
    val_limit: int = Field(2000, ge=2)
    keep: Literal["last", "best_accuracy", "best_auc"] = "last"
    accelerator: Literal["auto", "cpu", "gpu"] = "auto"
    devices: PositiveInt = 1
    machines: PositiveInt = 1
    precision: Precision = "auto"
    compile: bool = False
    cuda_graphs: bool = False


class Export(Settings):
    """The bundle's contents. `false_alarms` and `misses` are the target error rates on validation data."""

    enabled: bool = True
    name: str = "custom"
    terms: str = "Set by whoever trained this bundle, and by the terms of its training data."
    credits: dict[str, str] = Field(default_factory=dict)
    trainable: bool = True
    mirror: bool = False
    quantize: bool = False
    early_exit: ExitBand | None = None
    framing_scales: tuple[Annotated[float, Field(ge=0.5, le=2)], ...] = (0.93, 1.07)
    false_alarms: float = Field(0.015, gt=0, lt=0.5)
    misses: float = Field(0.05, gt=0, lt=0.5)
    limits: QualityThresholds = QualityThresholds()


class Recipe(Settings):
    network: NetworkChoice
    data: Data
    augment: Augment = Augment()
    optim: Optim
    distillation: Distillation | None = None
    run: Run = Run()
    export: Export = Export()

    @property
    def batches_per_step(self) -> int:
        return self.optim.accumulate * self.run.devices * self.run.machines

    @property
    def images_per_step(self) -> int:
        return self.batches_per_step * sum(stream.image_count for stream in self.data.batch)

    def compute_step_count(self, epoch_batch_count: float) -> int:
        return self.optim.steps or math.ceil((self.optim.epochs or 0) * epoch_batch_count / self.batches_per_step)
