"""Narrow variants of every network, and examples of a researcher's code."""

import torch
from torch import nn

from facetell.networks import CamLayer, Network, Outputs

M2EH = {"width": 8, "branch_features": 16, "fusion_width": 8, "size": 96}
M2EH |= {"swin_depths": (2, 1, 1, 1), "convnext_depths": (1, 1, 1, 1), "additive_depths": (2, 1, 1, 1)}
FINEGRAINED = {"trunk": "test_efficientnet", "size": 64, "width": 16}
ADAPTED = {"trunk": "test_vit", "depth": 2, "rank": 2, "size": 64, "encoder_size": 48}
NARROW_NETWORKS = {
    "m2eh-t": ("m2eh-t", M2EH),
    "m2eh-s": ("m2eh-s", M2EH | {"preset": "reference"}),
    "finegrained": ("finegrained", FINEGRAINED),
    "xception": ("xception", {"size": 40}),
    "capsule": ("capsule", {"size": 32, "capsules": 3}),
    "timm": ("timm", {"trunk": "test_vit", "size": 64}),
    "adapted": ("adapted", ADAPTED | {"detail_trunk": "test_efficientnet"}),
    "custom": ("tests.support.networks:CustomNetwork", {"channels": 6}),
}


class CustomNetwork(Network):
    size = 32

    def __init__(self, pretrained, channels):
        super().__init__()
        self.body = nn.Sequential(nn.Conv2d(3, channels, 3), nn.BatchNorm2d(channels), nn.ReLU())
        self.head = nn.Linear(channels, 2)

    def outputs(self, images):
        features = self.body(images).mean((2, 3))
        return Outputs(self.head(features), features)

    def cam_layers(self):
        return {"body": CamLayer(self.body)}


class DropoutNetwork(CustomNetwork):
    """Records the dropout mask of each training step."""

    dropout_masks = []  # noqa: RUF012

    def outputs(self, images):
        features = self.body(images).mean((2, 3))
        if self.training:
            self.dropout_masks.append(nn.functional.dropout(torch.ones_like(features)))
            features = features * self.dropout_masks[-1]
        return Outputs(self.head(features), features)


class UnsupportedOperatorNetwork(CustomNetwork):
    def outputs(self, images):
        features = self.body(images).mean((2, 3))
        return Outputs(self.head(torch.special.i0e(features)), features)


class FourierNetwork(CustomNetwork):
    def outputs(self, images):
        spectra = torch.fft.fft2(images, norm="ortho").abs()
        features = self.body(spectra).reshape(len(images), self.head.in_features, -1).mean(2)
        return Outputs(self.head(features), features)


class AnnotatedLossNetwork(CustomNetwork):
    """Records the annotations that its loss receives."""

    mask_size = 12

    def loss(self, outputs, labels, masks, landmarks, pairs, methods):
        self.annotations = {"masks": masks, "landmarks": landmarks, "pairs": pairs, "methods": methods}
        return super().loss(outputs, labels)


def invert_image(image, rng):
    return 255 - image


def convert_to_float(image, rng):
    return image / 255
