"""M2EH's branch fusion and classifier head. All tensors here are channels-last."""

import torch
from torch import Tensor, nn
from torch.nn import functional


def _create_mlp(width: int, hidden: int) -> nn.Sequential:
    return nn.Sequential(nn.Linear(width, hidden), nn.ReLU(), nn.Linear(hidden, width))


class GatedFusion(nn.Module):
    """The adaptive feature concatenation mechanism (Eqs. 9-11), at each position."""

    def __init__(self, width: int, hidden: int) -> None:
        super().__init__()
        self.weights, self.values = _create_mlp(width, hidden), _create_mlp(width, hidden)

    def forward(self, concatenated: Tensor) -> Tensor:
        return self.weights(concatenated).sigmoid() * self.values(concatenated)


class PyramidHead(nn.Module):
    """Spatial pyramid pooling (Eq. 12), one layer shared by all bins, and the classifier.

    Pooling is a fixed matrix, because ONNX has no adaptive pooling into bins of unequal size.
    """

    pooling: Tensor

    def __init__(self, width: int, map_size: int, levels: int = 1) -> None:
        super().__init__()
        positions = torch.eye(map_size * map_size).unflatten(1, (map_size, map_size))
        bins = [functional.adaptive_avg_pool2d(positions, level).flatten(1) for level in range(1, levels + 1)]
        self.register_buffer("pooling", torch.cat(bins, 1).T, persistent=False)
        self.per_bin = nn.Sequential(nn.GELU(), nn.Linear(width, width // 4), nn.GELU())
        self.classify = nn.Linear(len(self.pooling) * (width // 4), 2)

    def forward(self, features: Tensor) -> Tensor:
        return self.classify(self.per_bin(self.pooling @ features.flatten(1, 2)).flatten(1))
