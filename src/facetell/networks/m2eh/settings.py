"""M2EH's settings, which include everything that the paper's Tables 9 to 12 vary."""

from typing import Literal, Self

from pydantic import Field, NonNegativeFloat, PositiveInt, model_validator

from facetell.settings import Settings

BranchName = Literal["swin", "convnext", "additive"]
Depths = tuple[PositiveInt, PositiveInt, PositiveInt, PositiveInt]


class M2ehSettings(Settings):
    """`paper` fuses maps and has a head per branch; `reference` fuses pooled vectors and shares one.

    `stems` defaults to one shared random stem for `paper`, and to each branch's own for `reference`.
    """

    preset: Literal["paper", "reference"] = "paper"
    stems: Literal["shared", "separate"] | None = None
    branches: tuple[BranchName, ...] = Field(("swin", "convnext", "additive"), min_length=1)
    swin_depths: Depths = (2, 2, 6, 2)
    convnext_depths: Depths = (3, 3, 9, 3)
    additive_depths: Depths = (4, 4, 12, 6)
    fusion: bool = True
    fusion_width: PositiveInt = 1000
    pyramid_levels: int = Field(4, ge=1, le=7)
    branch_loss: NonNegativeFloat | tuple[NonNegativeFloat, ...] = 0.001
    width: int = Field(96, ge=8, multiple_of=8)
    branch_features: int = Field(1000, ge=4)
    size: int = Field(224, ge=32, le=2048, multiple_of=32)

    @model_validator(mode="after")
    def _validate_branches(self) -> Self:
        if len(set(self.branches)) < len(self.branches):
            raise ValueError("a branch is named twice")
        if len(self.branch_weights) != len(self.branches):
            raise ValueError("branch_loss needs one weight, or one for each branch")
        return self

    @property
    def branch_weights(self) -> tuple[float, ...]:
        return self.branch_loss if isinstance(self.branch_loss, tuple) else (self.branch_loss,) * len(self.branches)

    @property
    def shared_stem(self) -> bool:
        return self.stems == "shared" if self.stems else self.preset == "paper"
