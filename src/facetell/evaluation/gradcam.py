"""Grad-CAM (Selvaraju et al. 2017) for the fake class, for each branch and for a whole network."""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager

import torch
from torch import Tensor
from torch.nn import functional

from facetell.arrays import Floats, Rgb
from facetell.errors import FacetellError
from facetell.inference.inputs import InputFormat, create_input_batch
from facetell.networks import CamLayer, Network

WHOLE_MODEL = "whole model"


@contextmanager
def _record_outputs(layers: Mapping[str, CamLayer]) -> Iterator[dict[str, Tensor]]:
    outputs: dict[str, Tensor] = {}
    with ExitStack() as hooks:
        for name, layer in layers.items():
            hook = layer.module.register_forward_hook(lambda _, __, output, name=name: outputs.update({name: output}))
            hooks.enter_context(hook)
        yield outputs


def compute_grad_cam(network: Network, input_format: InputFormat, crop: Rgb) -> dict[str, Floats]:
    """Return signed maps by branch. That of `WHOLE_MODEL` is their sum, each weighted by its effect on the logit."""
    if not (layers := network.cam_layers()):
        raise FacetellError("the network names no layers for Grad-CAM; implement cam_layers")
    # The input takes a gradient so that frozen backbones are part of the graph too.
    batch = torch.from_numpy(create_input_batch([crop], input_format)).requires_grad_()
    with _record_outputs(layers) as outputs:
        real_logit, fake_logit = network(batch)[0]
    maps, gradients = {}, torch.autograd.grad(fake_logit - real_logit, [*outputs.values()])
    for (name, output), gradient in zip(outputs.items(), gradients, strict=True):
        weights = layers[name].as_map(gradient).sum((2, 3), keepdim=True)
        maps[name] = (weights * layers[name].as_map(output.detach())).sum(1, keepdim=True)
    size = max(heat.shape[-1] for heat in maps.values())
    total = torch.stack([functional.interpolate(heat, size, mode="bilinear") for heat in maps.values()]).sum(0)
    return {name: heat[0, 0].numpy() for name, heat in ({WHOLE_MODEL: total} | (maps if len(maps) > 1 else {})).items()}
