"""M2EH's stem and its three branches (Eqs. 1-8), from timm's blocks."""

from typing import Any

from timm.layers import LayerNorm2d
from timm.models.swiftformer import SwiftFormer
from torch import Tensor, nn

from facetell.errors import SettingsError
from facetell.networks.base import create_timm_model
from facetell.networks.m2eh.settings import BranchName, Depths, M2ehSettings

# The tags matter: untagged names select weights pretrained on more than ImageNet-1K.
SWIN_WEIGHTS = {
    (2, 2, 6, 2): "swin_tiny_patch4_window7_224.ms_in1k",
    (2, 2, 18, 2): "swin_small_patch4_window7_224.ms_in1k",
}
CONVNEXT_WEIGHTS = {(3, 3, 9, 3): "convnext_tiny.fb_in1k", (3, 3, 27, 3): "convnext_small.fb_in1k"}
# The paper gives no rate. This is timm's default for Swin; the other two branches have none.
SWIN_DROP_PATH_RATE = 0.1


def create_patch_stem(width: int) -> nn.Sequential:
    """The paper's stem and patch encoding layer."""
    return nn.Sequential(nn.Conv2d(3, width, 4, stride=4), LayerNorm2d(width))


class ChannelsLast(nn.Module):
    def forward(self, features: Tensor) -> Tensor:
        return features.permute(0, 2, 3, 1)


class Branch(nn.Module):
    """Stem, four stages, norm and projection. Its output is N x h x w x features, with h = w = 1 if `pooled`.

    `stages` ends channels-last. Pooling is at the same position as in each backbone's classifier.
    """

    def __init__(self, stem: nn.Module, stages: nn.Module, norm: nn.Module, project: nn.Module, pooled: bool) -> None:
        super().__init__()
        self.stem, self.stages, self.norm, self.project, self.pooled = stem, stages, norm, project, pooled

    def forward(self, images: Tensor) -> Tensor:
        features = self.stages(self.stem(images))
        return self.project(self.norm(features.mean((1, 2), keepdim=True) if self.pooled else features))


def _create_backbone(weights: Any, depths: Depths, settings: M2ehSettings, pretrained: bool, **options: Any) -> Any:
    if pretrained and (depths not in weights or settings.width != 96 or settings.branch_features != 1000):
        raise SettingsError(f"no ImageNet weights fit depths {depths} at these widths; set pretrained to false")
    name = weights.get(depths) or next(iter(weights.values()))
    return create_timm_model(name, pretrained, depths=depths, num_classes=settings.branch_features, **options)


def create_branch(name: BranchName, settings: M2ehSettings, pretrained: bool) -> Branch:
    widths = tuple(settings.width * 2**stage for stage in range(4))
    has_separate_stem, pooled = not settings.shared_stem, settings.preset == "reference"
    if name == "swin":
        heads = tuple(max(1, width // 32) for width in widths)
        options = {"embed_dim": settings.width, "num_heads": heads, "img_size": settings.size}
        options |= {"drop_path_rate": SWIN_DROP_PATH_RATE}
        swin = _create_backbone(SWIN_WEIGHTS, settings.swin_depths, settings, pretrained, **options)
        stem = swin.patch_embed if has_separate_stem else ChannelsLast()
        return Branch(stem, nn.Sequential(swin.layers, swin.norm), nn.Identity(), swin.head.fc, pooled)
    if name == "convnext":
        convnext = _create_backbone(CONVNEXT_WEIGHTS, settings.convnext_depths, settings, pretrained, dims=widths)
        norm = nn.LayerNorm(widths[-1], convnext.head.norm.eps)
        norm.load_state_dict(convnext.head.norm.state_dict())
        stem = convnext.stem if has_separate_stem else nn.Identity()
        return Branch(stem, nn.Sequential(convnext.stages, ChannelsLast()), norm, convnext.head.fc, pooled)
    swiftformer = SwiftFormer(list(settings.additive_depths), list(widths), num_classes=settings.branch_features)
    stages = nn.Sequential(swiftformer.stages, swiftformer.norm, ChannelsLast())
    return Branch(
        swiftformer.stem if has_separate_stem else nn.Identity(), stages, nn.Identity(), swiftformer.head, pooled
    )
