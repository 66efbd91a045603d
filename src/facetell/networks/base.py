"""What training, export and explanation need from every network."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, Self

import timm
import torch
from torch import Tensor, nn
from torch.nn import functional

from facetell.errors import FacetellError, SettingsError

IMAGENET_MEAN = (0.485, 0.456, 0.406)
IMAGENET_STD = (0.229, 0.224, 0.225)


@dataclass(frozen=True)
class Outputs:
    """One forward pass.

    The softmax of `logits` (N x 2) is the prediction. `features` (N x D) is the classifier's input,
    `heads` holds further logits that only the loss reads, and `evidence` (N x h x w), where a network
    can give it, is high where the image indicates a fake. `early_logits` (N x 2) is the prediction of a
    cheap part of the network alone, for `export.early_exit`.
    """

    logits: Tensor
    features: Tensor
    heads: tuple[Tensor, ...] = ()
    evidence: Tensor | None = None
    early_logits: Tensor | None = None

    @property
    def fake_logits(self) -> Tensor:
        """The log-odds of fake (N)."""
        return self.logits[:, 1] - self.logits[:, 0]

    def get_graph_outputs(self) -> tuple[Tensor, ...]:
        """Return the outputs of a bundle's graph: `fake_logits`, `features` and, if there is one, `evidence`."""
        return self.fake_logits, self.features, *(() if self.evidence is None else (self.evidence,))


@dataclass(frozen=True)
class CamLayer:
    """A module whose output is a feature map, and the function that reshapes that output to N x C x H x W."""

    module: nn.Module
    as_map: Callable[[Tensor], Tensor] = lambda features: features


class Network(nn.Module):
    """A face classifier with its input format and its loss. Class 0 is real and 1 is fake."""

    size: int = 224
    mask_size: int = 56
    mean: tuple[float, float, float] = IMAGENET_MEAN
    std: tuple[float, float, float] = IMAGENET_STD

    def outputs(self, images: Tensor) -> Outputs:
        raise NotImplementedError

    def forward(self, images: Tensor) -> Tensor:
        return self.outputs(images).logits

    def loss(self, outputs: Outputs, labels: Tensor) -> Tensor:
        """An override may add any of the parameters `pairs`, `masks`, `landmarks` and `methods`."""
        return functional.cross_entropy(outputs.logits, labels)

    def trunk_parameters(self) -> Iterator[nn.Parameter]:
        """Return the backbone's parameters, whose learning rate `optim.trunk_rate` scales."""
        return iter(())

    def cam_layers(self) -> dict[str, CamLayer]:
        """Return the target layers of Grad-CAM, by branch name."""
        return {}

    def count_parameters(self) -> int:
        return sum(parameter.numel() for parameter in self.parameters())

    def prepare_for_export(self) -> Self:
        """Return a network with the same outputs that is cheaper to run, and leave this one unchanged."""
        return self


class MultiHeadNetwork(Network):
    """A network whose heads are each trained on the label, and whose prediction is their mean probability."""

    def average_heads(self, heads: tuple[Tensor, ...], features: Tensor) -> Outputs:
        return Outputs(torch.stack(heads).float().log_softmax(2).logsumexp(0) - math.log(len(heads)), features, heads)

    def loss(self, outputs: Outputs, labels: Tensor) -> Tensor:
        return torch.stack([functional.cross_entropy(logits, labels) for logits in outputs.heads]).sum()


def create_timm_model(name: str, pretrained: bool, **options: Any) -> Any:
    """Create a timm model. A failed download of its weights raises FacetellError."""
    if ":" not in name and not timm.is_model(name):
        raise SettingsError(f"timm has no model named '{name}'")
    try:
        return timm.create_model(name, pretrained=pretrained, **options)
    except TypeError as error:
        raise SettingsError(f"'{name}' does not take these options: {error}") from error
    except (OSError, RuntimeError) as error:
        raise FacetellError(f"cannot load the weights of '{name}': {error}") from error
