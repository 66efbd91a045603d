"""The choices that depend on the device: precision, memory format and compilation."""

from collections.abc import Callable

import torch
from torch import Tensor, nn

from facetell.errors import SettingsError
from facetell.networks import Network, Outputs
from facetell.progress import messages
from facetell.training.recipe import Precision, Recipe

BFLOAT16_CPU_CAPABILITIES = ("avx512_bf16", "amx_bf16", "bf16")


def select_device_type(accelerator: str = "auto") -> str:
    if accelerator != "cpu" and torch.cuda.is_available():
        return "cuda"
    if accelerator != "cpu" and torch.backends.mps.is_available():
        return "mps"
    if accelerator == "gpu":
        raise SettingsError("run.accelerator is 'gpu', but PyTorch finds no GPU")
    return "cpu"


def _is_mostly_linear(network: Network) -> bool:
    linear_count = sum(module.weight.numel() for module in network.modules() if isinstance(module, nn.Linear))
    return 2 * linear_count > sum(parameter.numel() for parameter in network.parameters())


def select_precision(network: Network, device_type: str) -> Precision:
    """Return bfloat16 where the device has it natively; on a CPU, only if most of the weights are in linear layers."""
    if device_type == "cuda":
        use_bfloat16 = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        use_bfloat16 = (
            device_type == "cpu"
            and _is_mostly_linear(network)
            and any(map(torch.cpu.get_capabilities().get, BFLOAT16_CPU_CAPABILITIES))
        )
    return "bf16-mixed" if use_bfloat16 else "32-true"


def select_memory_format(device_type: str) -> torch.memory_format:
    """On MPS, BatchNorm's gradients are wrong for channels-last input (pytorch/pytorch#175189)."""
    return torch.contiguous_format if device_type == "mps" else torch.channels_last


def select_compile_mode(recipe: Recipe) -> str | None:
    """Return the `mode` for `torch.compile`, or None for eager execution."""
    if recipe.run.cuda_graphs and recipe.optim.accumulate > 1:
        # A replay overwrites the gradients of the previous batch (pytorch/pytorch#169545).
        messages.print(
            "CUDA graphs cannot accumulate gradients, so with optim.accumulate the run compiles without them."
        )
        return "default"
    return "reduce-overhead" if recipe.run.cuda_graphs else "default" if recipe.run.compile else None


def compile_network(network: Network, mode: str | None) -> Callable[[Tensor], Outputs]:
    return torch.compile(network.outputs, mode=mode) if mode else network.outputs
