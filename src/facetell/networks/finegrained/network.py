"""The fine-grained network, assembled, and its loss (Eqs. 23-25)."""

from collections.abc import Iterator
from typing import Literal

import torch
from pydantic import Field, NonNegativeFloat, PositiveInt
from torch import Tensor, nn

from facetell.networks.base import CamLayer, MultiHeadNetwork, Outputs, create_timm_model
from facetell.networks.finegrained.attention import ATTENTIONS
from facetell.networks.finegrained.backbone import split_backbone
from facetell.networks.finegrained.modules import (
    TOP_K,
    FeatureLocalisation,
    create_branch_classifier,
    fuse_by_correlation,
    pool_top_k,
)
from facetell.settings import Settings

# The paper's eight methods of embedding attention, as the branches that get it.
PLACEMENTS = {1: (), 2: (0,), 3: (1,), 4: (2,), 5: (0, 1), 6: (0, 2), 7: (1, 2), 8: (0, 1, 2)}


class FineGrainedSettings(Settings):
    """`boost`, `suppress` and `fusion` are the paper's alpha, beta and gamma; a `fusion` of 0 removes CGFM.

    Without `localisation` (FLM) there are no branches, only the backbone and one head.
    """

    trunk: str = "legacy_xception.tf_in1k"
    size: int = Field(320, ge=32, le=2048)
    localisation: bool = True
    stripes: tuple[PositiveInt, PositiveInt, PositiveInt] = (8, 4, 2)
    boost: NonNegativeFloat = 0.5
    suppress: float = Field(0.5, ge=0, le=1)
    fusion: NonNegativeFloat = 1.0
    similarity: Literal["inner", "cosine"] = "inner"
    attention: Literal["gam", "se", "eca", "bam", "cbam", "ca"] = "gam"
    placement: int = Field(3, ge=1, le=8)
    width: int = Field(1024, ge=4)


class FineGrained(MultiHeadNetwork):
    def __init__(self, settings: FineGrainedSettings, pretrained: bool) -> None:
        super().__init__()
        backbone = create_timm_model(settings.trunk, pretrained)
        self.settings, self.size = settings, settings.size
        self.mean, self.std = tuple(backbone.pretrained_cfg["mean"]), tuple(backbone.pretrained_cfg["std"])
        segments = split_backbone(backbone, settings.trunk, settings.size)
        self.segments = nn.ModuleList(segment.layers for segment in segments)
        self._backbone_parameter_names = {name for name, _ in self.named_parameters()}
        for branch in PLACEMENTS[settings.placement]:
            segments[branch].add_attention(ATTENTIONS[settings.attention])
        self.localisers = nn.ModuleList(
            FeatureLocalisation(
                segment.channels, segment.map_size, stripes, settings.width, settings.boost, settings.suppress
            )
            for segment, stripes in zip(segments, settings.stripes, strict=True)
            if settings.localisation
        )
        heads = [create_branch_classifier(settings.width) for _ in self.localisers]
        self.classifiers = nn.ModuleList(heads or [nn.Linear(segments[-1].channels, 2)])
        self._top_k = min(TOP_K, segments[-1].map_size ** 2)

    def _pool_branches(self, features: Tensor) -> list[Tensor]:
        if not self.localisers:
            for segment in self.segments:
                features = segment(features)
            return [features.mean((2, 3))]
        maps = []
        for segment, localiser in zip(self.segments, self.localisers, strict=True):
            branch_features, features = localiser(segment(features))
            maps.append(branch_features)
        if self.settings.fusion:
            maps = fuse_by_correlation(maps, self.settings.fusion, self.settings.similarity == "cosine")
        return [pool_top_k(branch_features, self._top_k) for branch_features in maps]

    def outputs(self, images: Tensor) -> Outputs:
        pooled = self._pool_branches(images)
        heads = tuple(
            classify(branch_features) for classify, branch_features in zip(self.classifiers, pooled, strict=True)
        )
        return self.average_heads(heads, torch.cat(pooled, 1))

    def trunk_parameters(self) -> Iterator[nn.Parameter]:
        return (parameter for name, parameter in self.named_parameters() if name in self._backbone_parameter_names)

    def cam_layers(self) -> dict[str, CamLayer]:
        layers = {f"branch {n}": CamLayer(flm.get_submodule("project")) for n, flm in enumerate(self.localisers, 1)}
        return layers or {"trunk": CamLayer(self.segments[-1])}
