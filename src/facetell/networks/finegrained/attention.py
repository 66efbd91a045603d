"""The global attention module, and the five that the paper compares it with."""

import math
from collections.abc import Callable

import torch
from timm.layers import EcaModule, SEModule
from timm.layers.cbam import CbamModule
from torch import Tensor, nn


class GlobalAttention(nn.Module):
    """Channel attention without pooling, then spatial attention (GAM, Eqs. 19-22)."""

    def __init__(self, channels: int, reduction: int = 4) -> None:
        super().__init__()
        hidden_channels = channels // reduction
        self.groups = math.gcd(4, hidden_channels, channels)
        self.channel = nn.Sequential(
            nn.Conv2d(channels, hidden_channels, 1), nn.ReLU(), nn.Conv2d(hidden_channels, channels, 1)
        )
        self.squeeze = nn.Sequential(
            nn.Conv2d(channels, hidden_channels, 7, padding=3, groups=self.groups),
            nn.BatchNorm2d(hidden_channels),
            nn.ReLU(),
        )
        self.expand = nn.Sequential(
            nn.Conv2d(hidden_channels, channels, 7, padding=3, groups=self.groups), nn.BatchNorm2d(channels)
        )
        self.shuffle = torch.arange(hidden_channels).view(self.groups, -1).T.flatten().tolist()

    def forward(self, features: Tensor) -> Tensor:
        features = features * self.channel(features).sigmoid()
        return features * self.expand(self.squeeze(features)[:, self.shuffle]).sigmoid()


class BottleneckAttention(nn.Module):
    """BAM (Park et al. 2018): channel and dilated spatial attention, added, as a residual gate."""

    def __init__(self, channels: int, reduction: int = 16, dilation: int = 4) -> None:
        super().__init__()
        hidden_channels = max(4, channels // reduction)

        def create_stage(inputs: int, kernel: int) -> list[nn.Module]:
            conv = nn.Conv2d(inputs, hidden_channels, kernel, padding=dilation * (kernel // 2), dilation=dilation)
            return [conv, nn.BatchNorm2d(hidden_channels), nn.ReLU()]

        self.channel = nn.Sequential(*create_stage(channels, 1), nn.Conv2d(hidden_channels, channels, 1))
        self.spatial = nn.Sequential(
            *create_stage(channels, 1),
            *create_stage(hidden_channels, 3),
            *create_stage(hidden_channels, 3),
            nn.Conv2d(hidden_channels, 1, 1),
        )

    def forward(self, features: Tensor) -> Tensor:
        return features * (1 + (self.channel(features.mean((2, 3), keepdim=True)) + self.spatial(features)).sigmoid())


class CoordinateAttention(nn.Module):
    """CA (Hou et al. 2021): one gate for each row and one for each column."""

    def __init__(self, channels: int, reduction: int = 32) -> None:
        super().__init__()
        hidden_channels = max(8, channels // reduction)
        self.shared = nn.Sequential(
            nn.Conv2d(channels, hidden_channels, 1), nn.BatchNorm2d(hidden_channels), nn.Hardswish()
        )
        self.rows, self.columns = nn.Conv2d(hidden_channels, channels, 1), nn.Conv2d(hidden_channels, channels, 1)

    def forward(self, features: Tensor) -> Tensor:
        height = features.shape[2]
        encoded = self.shared(torch.cat([features.mean(3), features.mean(2)], 2)[..., None])
        rows, columns = self.rows(encoded[:, :, :height]), self.columns(encoded[:, :, height:]).transpose(2, 3)
        return features * rows.sigmoid() * columns.sigmoid()


ATTENTIONS: dict[str, Callable[[int], nn.Module]] = {
    "gam": GlobalAttention,
    "se": SEModule,
    "eca": EcaModule,
    "bam": BottleneckAttention,
    "cbam": CbamModule,
    "ca": CoordinateAttention,
}
