"""Capsule-Forensics v2 (Nguyen, Yamagishi and Echizen 2019)."""

from collections.abc import Iterator

import torch
from pydantic import Field, PositiveInt
from torch import Tensor, nn

from facetell.networks.base import CamLayer, MultiHeadNetwork, Outputs, create_timm_model
from facetell.settings import Settings

BACKBONE_LAYER_COUNT = 19  # VGG-19 up to and including its third pooling layer.
ROUTING_ITERATIONS, WEIGHT_NOISE, VOTE_DROPOUT = 2, 0.01, 0.05


class CapsuleSettings(Settings):
    size: int = Field(300, ge=16, le=2048)
    capsules: PositiveInt = 10


def squash_vectors(vectors: Tensor, dim: int) -> Tensor:
    squared_norms = vectors.square().sum(dim, keepdim=True)
    return vectors * (squared_norms + 1e-12).sqrt() / (1 + squared_norms)


def route_votes(votes: Tensor) -> Tensor:
    """Routing by agreement, from N x classes x capsules x 4 votes to N x classes x 4 outputs."""
    agreement = torch.zeros_like(votes)
    for _ in range(ROUTING_ITERATIONS):
        outputs = squash_vectors((agreement.softmax(2) * votes).sum(2, keepdim=True), 3)
        agreement = agreement + votes * outputs
    return outputs[:, :, 0]


class PrimaryCapsule(nn.Module):
    """Convolutions, statistical pooling (mean and standard deviation), and a projection to eight values."""

    def __init__(self) -> None:
        super().__init__()
        self.maps = nn.Sequential(
            *(nn.Conv2d(256, 64, 3, padding=1), nn.BatchNorm2d(64), nn.ReLU()),
            *(nn.Conv2d(64, 16, 3, padding=1), nn.BatchNorm2d(16), nn.ReLU()),
        )
        self.statistics = nn.Sequential(
            *(nn.Conv1d(2, 8, 5, stride=2, padding=2), nn.BatchNorm1d(8)),
            *(nn.Conv1d(8, 1, 3, padding=1), nn.BatchNorm1d(1)),
        )
        for layer in self.modules():
            if isinstance(layer, nn.Conv1d | nn.Conv2d):
                nn.init.normal_(layer.weight, 0, 0.02)
            elif isinstance(layer, nn.BatchNorm1d | nn.BatchNorm2d):
                nn.init.normal_(layer.weight, 1, 0.02)

    def forward(self, features: Tensor) -> Tensor:
        values = self.maps(features).flatten(2)
        return self.statistics(torch.stack([values.mean(2), (values.var(2) + 1e-12).sqrt()], 1))[:, 0]


class Capsule(MultiHeadNetwork):
    def __init__(self, settings: CapsuleSettings, pretrained: bool) -> None:
        super().__init__()
        self.size = settings.size
        self.trunk = (
            create_timm_model("vgg19.tv_in1k", pretrained).features[:BACKBONE_LAYER_COUNT].requires_grad_(False)
        )
        self.capsules = nn.ModuleList(PrimaryCapsule() for _ in range(settings.capsules))
        self.voting = nn.Parameter(torch.randn(2, settings.capsules, 4, 8))

    def outputs(self, images: Tensor) -> Outputs:
        features = self.trunk(images)
        primary = squash_vectors(torch.stack([capsule(features) for capsule in self.capsules], 1), 1)
        voting = self.voting + WEIGHT_NOISE * torch.randn_like(self.voting) if self.training else self.voting
        votes = (voting * primary[:, None, :, None]).sum(4)
        if self.training:
            votes = votes * (torch.rand_like(votes) >= VOTE_DROPOUT)
        return self.average_heads(route_votes(votes).unbind(2), primary.flatten(1))

    def trunk_parameters(self) -> Iterator[nn.Parameter]:
        return self.trunk.parameters()

    def cam_layers(self) -> dict[str, CamLayer]:
        return {"trunk": CamLayer(self.trunk)}
