"""Any timm classifier as a baseline."""

import math
from collections.abc import Iterator
from typing import Any

from pydantic import Field
from torch import Tensor, nn

from facetell.networks.base import CamLayer, Network, Outputs, create_timm_model
from facetell.settings import Settings


class ClassifierSettings(Settings):
    """`size` defaults to the backbone's; `options` go to `timm.create_model`."""

    trunk: str = "efficientnet_b0.ra_in1k"
    size: int | None = Field(None, ge=16, le=2048)
    options: dict[str, Any] = Field(default_factory=dict)


class Classifier(Network):
    """A backbone with a two-class head. The head applied at each position is the evidence map."""

    def __init__(self, settings: ClassifierSettings, pretrained: bool) -> None:
        super().__init__()
        options = settings.options | {"num_classes": 2}
        self.trunk = create_timm_model(settings.trunk, pretrained, **options)
        defaults = self.trunk.pretrained_cfg
        self.size = settings.size or defaults["input_size"][-1]
        if defaults.get("fixed_input_size") and self.size != defaults["input_size"][-1]:
            # Position embeddings and attention windows are built for one input size.
            self.trunk = create_timm_model(settings.trunk, pretrained, **{"img_size": self.size} | options)
        self.mean, self.std = tuple(defaults["mean"]), tuple(defaults["std"])
        self.tap = nn.Identity()
        head = self.trunk.get_classifier()
        if isinstance(head, nn.Linear):
            # timm scales some heads by their number of classes, which is far too wide for two.
            nn.init.normal_(head.weight, std=0.01)

    def _reshape_to_map(self, features: Tensor) -> Tensor:
        """Return N x C x H x W, from a map in either layout or from a sequence of tokens."""
        if features.ndim == 3:
            patches = features[:, getattr(self.trunk, "num_prefix_tokens", 0) :]
            return patches.transpose(1, 2).unflatten(2, (math.isqrt(int(patches.shape[1])), -1))
        return features.permute(0, 3, 1, 2) if getattr(self.trunk, "output_fmt", "") == "NHWC" else features

    def outputs(self, images: Tensor) -> Outputs:
        features = self.tap(self.trunk.forward_features(images))
        feature_map = self._reshape_to_map(features)
        logits = self.trunk.forward_head(features)
        return Outputs(
            logits, feature_map.mean((2, 3)), evidence=None if self.training else self._compute_evidence(feature_map)
        )

    def _compute_evidence(self, feature_map: Tensor) -> Tensor | None:
        head = self.trunk.get_classifier()
        # If the pooled map feeds one linear layer directly, the logit is the mean of the evidence map.
        is_linear_in_map = not hasattr(self.trunk, "head") and self.trunk.head_hidden_size == self.trunk.num_features
        if not (isinstance(head, nn.Linear) and is_linear_in_map):
            return None
        logits = head(feature_map.permute(0, 2, 3, 1))
        return logits[..., 1] - logits[..., 0]

    def trunk_parameters(self) -> Iterator[nn.Parameter]:
        head = set(self.trunk.get_classifier().parameters())
        return (parameter for parameter in self.trunk.parameters() if parameter not in head)

    def cam_layers(self) -> dict[str, CamLayer]:
        # Where a class token is classified, the last block's patch tokens have no gradient.
        uses_class_token = getattr(self.trunk, "global_pool", None) == "token"
        return {"trunk": CamLayer(self.trunk.blocks[-2] if uses_class_token else self.tap, self._reshape_to_map)}
