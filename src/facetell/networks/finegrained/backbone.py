"""A timm convolutional network, split into three segments that end at strides 8, 16 and 32."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import takewhile
from typing import Any

import torch
from timm.models.xception import Block as XceptionBlock
from torch import nn

from facetell.errors import SettingsError

HEAD_NAMES = ("global_pool", "head", "fc", "classifier")


@dataclass(frozen=True)
class Segment:
    layers: nn.Sequential
    channels: int
    map_size: int

    def add_attention(self, create_attention: Callable[[int], nn.Module]) -> None:
        """Append attention to the segment or, in Xception, to the residual path of its last block."""
        blocks = [layer for layer in self.layers if isinstance(layer, XceptionBlock)]
        path = blocks[-1].rep if blocks else self.layers
        norms = [layer for layer in path if isinstance(layer, nn.BatchNorm2d)]
        path.append(create_attention(norms[-1].num_features if blocks else self.channels))


def split_backbone(model: Any, name: str, size: int) -> list[Segment]:
    """Run a probe through the layers, to find the split points and verify that they equal `forward_features`."""
    children = takewhile(lambda child: child[0] not in HEAD_NAMES, model.named_children())
    layers = [layer for _, child in children for layer in (child if type(child) is nn.Sequential else [child])]
    unsupported_error = SettingsError(
        f"'{name}' is not a plain chain of convolutional stages, so it cannot be the trunk"
    )
    features = probe = torch.linspace(-1, 1, 3 * size * size).view(1, 3, size, size)
    shapes = []
    try:
        with torch.no_grad():
            expected = model.eval().forward_features(probe)
            for layer in layers:
                features = layer(features)
                shapes.append(features.shape)
    except (RuntimeError, TypeError, AssertionError, ValueError) as error:
        raise unsupported_error from error
    model.train()
    if features.ndim != 4 or features.shape[2] != features.shape[3] or not torch.equal(features, expected):
        raise unsupported_error
    ends = sorted({shape[-1]: index + 1 for index, shape in enumerate(shapes)}.values())[-3:]
    if len(ends) < 3:
        raise unsupported_error
    return [
        Segment(nn.Sequential(*layers[start:end]), shapes[end - 1][1], shapes[end - 1][-1])
        for start, end in zip([0, *ends], ends, strict=False)
    ]
