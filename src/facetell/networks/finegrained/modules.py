"""Feature localisation, correlation-guided fusion and the branch classifier."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from facetell.errors import SettingsError

TOP_K = 5


def _create_conv_block(inputs: int, outputs: int, kernel: int) -> list[nn.Module]:
    conv = nn.Conv2d(inputs, outputs, kernel, padding=kernel // 2, bias=False)
    return [conv, nn.BatchNorm2d(outputs, momentum=0.01), nn.ReLU()]


class FeatureLocalisation(nn.Module):
    """Boosts the most salient vertical stripe for this branch, and suppresses it for the next (FLM, Eqs. 1-7)."""

    stripe_membership: Tensor

    def __init__(self, channels: int, columns: int, stripes: int, width: int, boost: float, suppress: float) -> None:
        super().__init__()
        if stripes > columns:
            raise SettingsError(f"{stripes} stripes do not fit a map {columns} wide; use fewer, or a larger size")
        stripe_membership = torch.zeros(stripes, columns)
        for stripe, (start, end) in enumerate(pairwise(i * columns // stripes for i in range(stripes + 1))):
            stripe_membership[stripe, start:end] = 1
        self.register_buffer("stripe_membership", stripe_membership, persistent=False)
        self.score = nn.Conv2d(channels, 1, 1)
        self.project = nn.Sequential(
            *_create_conv_block(channels, width // 2, 1), *_create_conv_block(width // 2, width, 3)
        )
        self.boost, self.suppress = boost, suppress

    def forward(self, features: Tensor) -> tuple[Tensor, Tensor]:
        """Return the branch's features, and the suppressed features for the backbone's next segment."""
        importance = (
            self.score(features).relu().mean((1, 2)) @ self.stripe_membership.T / self.stripe_membership.sum(1)
        ).softmax(1)
        boosted = features * (1 + self.boost * (importance @ self.stripe_membership)[:, None, None])
        suppressed = features * (1 - self.suppress * self.stripe_membership[importance.argmax(1)][:, None, None])
        return self.project(boosted), suppressed


def fuse_by_correlation(maps: Sequence[Tensor], strength: float, cosine: bool = False) -> list[Tensor]:
    """Add to each position the least similar features of the other branches (CGFM, Eqs. 8-18)."""
    with torch.autocast(maps[0].device.type, enabled=False):  # Raw inner products overflow half precision.
        pixels = [features.flatten(2).float() for features in maps]
        keys = [functional.normalize(vectors, dim=1) for vectors in pixels] if cosine else pixels
        fused = list(pixels)
        for first in range(len(maps)):
            for second in range(first + 1, len(maps)):
                dissimilarity = -keys[first].transpose(1, 2) @ keys[second]
                fused[first] = fused[first] + strength * pixels[second] @ dissimilarity.transpose(1, 2).softmax(1)
                fused[second] = fused[second] + strength * pixels[first] @ dissimilarity.softmax(1)
    return [vectors.reshape(features.shape) for vectors, features in zip(fused, maps, strict=True)]


def pool_top_k(features: Tensor, count: int = TOP_K) -> Tensor:
    """Return the mean of each channel's `count` largest values."""
    return features.flatten(2).topk(count).values.mean(2)


def create_branch_classifier(width: int) -> nn.Sequential:
    hidden_width = width // 2
    return nn.Sequential(
        nn.BatchNorm1d(width),
        nn.Linear(width, hidden_width),
        nn.BatchNorm1d(hidden_width),
        nn.ELU(),
        nn.Linear(hidden_width, 2),
    )
