"""M2EH, assembled, and its loss (Eqs. 13-17)."""

from collections.abc import Iterator

import torch
from torch import Tensor, nn
from torch.nn import functional

from facetell.networks.base import CamLayer, Network, Outputs
from facetell.networks.m2eh.branches import create_branch, create_patch_stem
from facetell.networks.m2eh.fusion import GatedFusion, PyramidHead
from facetell.networks.m2eh.settings import M2ehSettings


class M2eh(Network):
    def __init__(self, settings: M2ehSettings, pretrained: bool) -> None:
        super().__init__()
        self.size, self.branch_weights = settings.size, settings.branch_weights
        self.stem = create_patch_stem(settings.width) if settings.shared_stem else nn.Identity()
        self.branches = nn.ModuleDict({name: create_branch(name, settings, pretrained) for name in settings.branches})
        uses_maps, width = settings.preset == "paper", settings.branch_features * len(self.branches)
        map_size = settings.size // 32 if uses_maps else 1
        self.fusion = GatedFusion(width, settings.fusion_width) if settings.fusion else nn.Identity()
        self.head = PyramidHead(width, map_size, settings.pyramid_levels if uses_maps else 1)
        head_count = 0 if not any(self.branch_weights) else len(self.branches) if uses_maps else 1
        self.branch_heads = nn.ModuleList(PyramidHead(settings.branch_features, map_size) for _ in range(head_count))

    def outputs(self, images: Tensor) -> Outputs:
        patches = self.stem(images)
        features = [branch(patches) for branch in self.branches.values()]
        fused = self.fusion(torch.cat(features, -1))
        heads = self.branch_heads
        branch_logits = tuple(heads[index % len(heads)](values) for index, values in enumerate(features) if heads)
        return Outputs(self.head(fused), fused.mean((1, 2)), branch_logits)

    def loss(self, outputs: Outputs, labels: Tensor) -> Tensor:
        weighted = zip((1.0, *self.branch_weights), (outputs.logits, *outputs.heads), strict=False)
        return torch.stack([weight * functional.cross_entropy(logits, labels) for weight, logits in weighted]).sum()

    def trunk_parameters(self) -> Iterator[nn.Parameter]:
        return (p for name, branch in self.branches.items() if name != "additive" for p in branch.parameters())

    def cam_layers(self) -> dict[str, CamLayer]:
        return {
            name: CamLayer(branch.get_submodule("stages"), lambda tokens: tokens.permute(0, 3, 1, 2))
            for name, branch in self.branches.items()
        }
