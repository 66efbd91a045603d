"""RetinaFace (Deng et al. 2020), with its layers named as in the standard PyTorch weight files."""

from collections.abc import Mapping

import torch
from torch import Tensor, nn
from torch.nn import functional
from torchvision.models import resnet50

# (channels, stride) of MobileNet-0.25's depthwise blocks, by stage.
MOBILE_STAGES = (
    ((16, 1), (32, 2), (32, 1), (64, 2), (64, 1)),
    ((128, 2), *[(128, 1)] * 5),
    ((256, 2), (256, 1)),
)
ANCHORS_PER_CELL = 2


def _create_conv_block(
    in_channels: int,
    out_channels: int,
    kernel_size: int,
    negative_slope: float | None,
    stride: int = 1,
    groups: int = 1,
) -> nn.Sequential:
    conv = nn.Conv2d(in_channels, out_channels, kernel_size, stride, kernel_size // 2, groups=groups, bias=False)
    return nn.Sequential(
        conv, nn.BatchNorm2d(out_channels), *([] if negative_slope is None else [nn.LeakyReLU(negative_slope)])
    )


def _create_mobilenet_backbone(negative_slope: float) -> nn.ModuleDict:
    body, channels = nn.ModuleDict(), 8
    for stage_number, blocks in enumerate(MOBILE_STAGES, 1):
        stage = nn.Sequential(*([_create_conv_block(3, channels, 3, negative_slope, 2)] if stage_number == 1 else []))
        for width, stride in blocks:
            stage.append(
                _create_conv_block(channels, channels, 3, negative_slope, stride, channels)
                + _create_conv_block(channels, width, 1, negative_slope)
            )
            channels = width
        body[f"stage{stage_number}"] = stage
    return body


class _ContextModule(nn.Module):
    """Concatenates features with receptive fields of 3, 5 and 7 cells."""

    def __init__(self, width: int, negative_slope: float) -> None:
        super().__init__()
        quarter = width // 4
        self.conv3X3, self.conv5X5_1 = (
            _create_conv_block(width, 2 * quarter, 3, None),
            _create_conv_block(width, quarter, 3, negative_slope),
        )
        self.conv5X5_2, self.conv7X7_2 = (
            _create_conv_block(quarter, quarter, 3, None),
            _create_conv_block(quarter, quarter, 3, negative_slope),
        )
        self.conv7x7_3 = _create_conv_block(quarter, quarter, 3, None)

    def forward(self, features: Tensor) -> Tensor:
        features_5x5 = self.conv5X5_1(features)
        return torch.cat(
            [self.conv3X3(features), self.conv5X5_2(features_5x5), self.conv7x7_3(self.conv7X7_2(features_5x5))], 1
        ).relu()


class RetinaFaceNetwork(nn.Module):
    """Maps mean-subtracted BGR, sized in multiples of 32, to each anchor's box, landmarks and probability."""

    def __init__(self, state_dict: Mapping[str, Tensor], negative_slope: float) -> None:
        super().__init__()
        state_dict = {name.removeprefix("module."): value for name, value in state_dict.items()}
        is_mobilenet = "body.stage1.0.0.weight" in state_dict
        channels, width = ((64, 128, 256), 64) if is_mobilenet else ((512, 1024, 2048), 256)
        self.body = (
            _create_mobilenet_backbone(negative_slope)
            if is_mobilenet
            else nn.ModuleDict(dict(list(resnet50().named_children())[:-2]))
        )
        laterals = {
            f"output{level}": _create_conv_block(in_channels, width, 1, negative_slope)
            for level, in_channels in enumerate(channels, 1)
        }
        self.fpn = nn.ModuleDict(
            laterals | {f"merge{level}": _create_conv_block(width, width, 3, negative_slope) for level in (1, 2)}
        )
        self.ssh1, self.ssh2, self.ssh3 = (_ContextModule(width, negative_slope) for _ in range(3))
        self.BboxHead, self.LandmarkHead, self.ClassHead = (
            nn.ModuleList(nn.ModuleDict({"conv1x1": nn.Conv2d(width, ANCHORS_PER_CELL * size, 1)}) for _ in range(3))
            for size in (4, 10, 2)
        )
        self.load_state_dict(state_dict)

    def forward(self, image: Tensor) -> tuple[Tensor, ...]:
        maps = [image := layer(image) for layer in self.body.values()][-3:]
        maps = [self.fpn[f"output{level}"](features) for level, features in enumerate(maps, 1)]
        for level in (2, 1):
            maps[level - 1] = self.fpn[f"merge{level}"](
                maps[level - 1] + functional.interpolate(maps[level], scale_factor=2.0)
            )
        maps = [context(features) for context, features in zip((self.ssh1, self.ssh2, self.ssh3), maps, strict=True)]

        def apply_heads(heads: nn.ModuleList, size: int) -> Tensor:
            outputs = (head.get_submodule("conv1x1")(features) for head, features in zip(heads, maps, strict=True))
            return torch.cat([output.permute(0, 2, 3, 1).reshape(-1, size) for output in outputs])

        return (
            apply_heads(self.BboxHead, 4),
            apply_heads(self.LandmarkHead, 10),
            apply_heads(self.ClassHead, 2).softmax(1)[:, 1],
        )
