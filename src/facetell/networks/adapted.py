"""A frozen vision transformer with low-rank adapters (Hu et al. 2021), and an optional convolutional branch."""

import copy
from collections.abc import Iterator
from typing import Self

import torch
from pydantic import Field, PositiveInt
from timm.models import VisionTransformer
from torch import Tensor, nn
from torch.nn import functional

from facetell.errors import SettingsError
from facetell.networks.base import CamLayer, Network, Outputs, create_timm_model
from facetell.settings import Settings


class AdaptedSettings(Settings):
    """The encoder keeps its first `depth` blocks, and sees the `size` px input resampled to `encoder_size` px.

    `weights_filename` is the file in the trunk's hub repository; None selects timm's default name.

    `detail_trunk` is a convolutional network that sees the input at full size and is trained in full, with a loss
    of its own. Its logits have the weight `detail_weight` in the prediction.
    """

    trunk: str = "vit_base_patch16_clip_quickgelu_224.openai"
    weights_filename: str | None = "open_clip_model.safetensors"
    depth: PositiveInt = 8
    rank: PositiveInt = 16
    size: int = Field(224, ge=16, le=2048)
    encoder_size: int = Field(160, ge=16, le=2048)
    drop_path_rate: float = Field(0.0, ge=0, lt=1)
    detail_trunk: str | None = None
    detail_weight: float = Field(0.3, gt=0, lt=1)


class LowRankLinear(nn.Module):
    """A frozen linear layer plus a learned update of rank `rank`, which starts at zero."""

    def __init__(self, base: nn.Linear, rank: int) -> None:
        super().__init__()
        self.base = base
        self.down = nn.Linear(base.in_features, rank, bias=False)
        self.up = nn.Linear(rank, base.out_features, bias=False)
        nn.init.zeros_(self.up.weight)

    def forward(self, tokens: Tensor) -> Tensor:
        return self.base(tokens) + self.up(self.down(tokens))

    @torch.no_grad()
    def merge_weights(self) -> nn.Linear:
        """Add the update to the base layer in place, and return that layer."""
        self.base.weight += self.up.weight @ self.down.weight
        return self.base


def _create_resampling_matrix(input_size: int, output_size: int) -> Tensor:
    """Return the `output_size` x `input_size` matrix of antialiased bicubic resampling along one axis."""
    identity = torch.eye(input_size)[None, None]
    return functional.interpolate(identity, (output_size, input_size), mode="bicubic", antialias=True)[0, 0]


class AdaptedEncoder(Network):
    """Classifies the class token and the mean patch token. A per-patch head gives the evidence map."""

    resampling_matrix: Tensor
    detail_scale: Tensor
    detail_shift: Tensor

    def __init__(self, settings: AdaptedSettings, pretrained: bool) -> None:
        super().__init__()
        self.trunk = create_timm_model(
            settings.trunk,
            pretrained,
            pretrained_cfg_overlay={"hf_hub_filename": settings.weights_filename},
            num_classes=0,
            img_size=settings.encoder_size,
            drop_path_rate=settings.drop_path_rate,
        )
        defaults = self.trunk.pretrained_cfg
        if not isinstance(self.trunk, VisionTransformer) or settings.depth > len(self.trunk.blocks):
            raise SettingsError(f"trunk '{settings.trunk}' is not a vision transformer with depth={settings.depth}")
        self.trunk.blocks = self.trunk.blocks[: settings.depth]
        self.trunk.requires_grad_(False)
        for name, module in list(self.trunk.named_modules()):
            if isinstance(module, nn.LayerNorm):
                module.requires_grad_(True)
            elif isinstance(module, nn.Linear):
                self.trunk.set_submodule(name, LowRankLinear(module, settings.rank))
        self.size, self.mean, self.std = settings.size, tuple(defaults["mean"]), tuple(defaults["std"])
        self.register_buffer(
            "resampling_matrix", _create_resampling_matrix(settings.size, settings.encoder_size), persistent=False
        )
        self.head = nn.Linear(2 * self.trunk.embed_dim, 2)
        self.patch_head = nn.Linear(self.trunk.embed_dim, 1)
        self.detail_weight, self.detail_trunk = settings.detail_weight, None
        if settings.detail_trunk:
            self.detail_trunk = create_timm_model(settings.detail_trunk, pretrained, num_classes=0, drop_path_rate=0.1)
            self.detail_head = nn.Linear(self.detail_trunk.head_hidden_size, 2)
            mean, std, detail_mean, detail_std = (
                torch.tensor(config[key])[:, None, None]
                for config in (defaults, self.detail_trunk.pretrained_cfg)
                for key in ("mean", "std")
            )
            # These convert the encoder's input normalisation into the detail trunk's.
            self.register_buffer("detail_scale", std / detail_std, persistent=False)
            self.register_buffer("detail_shift", (mean - detail_mean) / detail_std, persistent=False)

    def _reshape_to_map(self, tokens: Tensor) -> Tensor:
        """Return the patch tokens as N x C x H x W."""
        patches = tokens[:, self.trunk.num_prefix_tokens :]
        return patches.transpose(1, 2).unflatten(2, self.trunk.patch_embed.grid_size)

    def outputs(self, images: Tensor) -> Outputs:
        tokens = self.trunk.forward_features(self.resampling_matrix @ images @ self.resampling_matrix.T)
        features = torch.cat([tokens[:, 0], tokens[:, self.trunk.num_prefix_tokens :].mean(1)], 1)
        logits, evidence = self.head(features), self._reshape_to_map(self.patch_head(tokens))[:, 0]
        if self.detail_trunk is None:
            return Outputs(logits, features, (logits,), evidence)
        detail_features = self.detail_trunk(images * self.detail_scale + self.detail_shift)
        detail_logits = self.detail_head(detail_features)
        return Outputs(
            (1 - self.detail_weight) * logits + self.detail_weight * detail_logits,
            torch.cat([features, detail_features], 1),
            (logits, detail_logits),
            evidence,
            early_logits=detail_logits,
        )

    def loss(self, outputs: Outputs, labels: Tensor) -> Tensor:
        return torch.stack([functional.cross_entropy(logits, labels) for logits in outputs.heads]).sum()

    def trunk_parameters(self) -> Iterator[nn.Parameter]:
        return self.trunk.parameters()

    def cam_layers(self) -> dict[str, CamLayer]:
        return {"trunk": CamLayer(self.trunk.blocks[-1], self._reshape_to_map)}

    def prepare_for_export(self) -> Self:
        merged = copy.deepcopy(self)
        for name, module in list(merged.named_modules()):
            if isinstance(module, LowRankLinear):
                merged.set_submodule(name, module.merge_weights())
        return merged
