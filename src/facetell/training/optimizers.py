"""The optimiser and the learning-rate schedule of a recipe."""

import inspect
import math
from collections.abc import Callable, Iterable

import torch
from torch.nn import Parameter
from torch.optim import Optimizer

from facetell.errors import SettingsError
from facetell.networks import Network
from facetell.references import import_object, is_custom_name
from facetell.settings import format_unknown_name
from facetell.training.recipe import Optim


def compute_rate_factor(step: int, optim: Optim, step_count: int, steps_per_epoch: float) -> float:
    warmup_factor = min(1.0, (step + 1) / (optim.warmup_steps + 1))
    if optim.schedule == "cosine":
        return warmup_factor * (1 + math.cos(math.pi * step / step_count)) / 2
    if optim.schedule == "tenth_every_5_epochs":
        return warmup_factor * 0.1 ** (step // (5 * steps_per_epoch))
    return warmup_factor


def freeze_parameters(network: Network, optim: Optim) -> None:
    modules = dict(network.named_modules())
    for name in optim.frozen:
        if name not in modules:
            raise SettingsError(f"optim.frozen: {format_unknown_name('module', name, modules)}")
        modules[name].requires_grad_(False)
    for parameter in network.trunk_parameters() if optim.trunk_rate == 0 else ():
        parameter.requires_grad_(False)


def _find_optimizer_class(name: str) -> Callable[..., Optimizer]:
    if is_custom_name(name):
        return import_object(name, "optimiser")
    classes = {
        class_name.lower(): member
        for class_name, member in inspect.getmembers(torch.optim, inspect.isclass)
        if issubclass(member, Optimizer) and member is not Optimizer
    }
    if name.lower() not in classes:
        raise SettingsError(f"optim.name: {format_unknown_name('optimiser', name, classes)}")
    return classes[name.lower()]


def create_optimizer(parameters: Iterable[Parameter], trunk_parameters: Iterable[Parameter], optim: Optim) -> Optimizer:
    """Return an optimiser over the trainable parameters, with the backbone's in a group of their own."""
    optimizer_class, backbone = _find_optimizer_class(optim.name), set(trunk_parameters)
    if optimizer_class is torch.optim.LBFGS and optim.trunk_rate == 1:  # It accepts only one group.
        backbone = set()
    trainable = [parameter for parameter in parameters if parameter.requires_grad]
    groups = [
        {"params": members, "lr": optim.rate * factor}
        for members, factor in (
            ([parameter for parameter in trainable if parameter not in backbone], 1),
            ([parameter for parameter in trainable if parameter in backbone], optim.trunk_rate),
        )
        if members
    ]
    accepted_names = inspect.signature(optimizer_class).parameters
    keywords = {"lr": optim.rate} if "lr" in accepted_names else {}
    if optim.weight_decay or "weight_decay" in accepted_names:
        keywords["weight_decay"] = optim.weight_decay
    try:
        return optimizer_class(groups, **keywords | optim.settings)
    except (TypeError, ValueError) as error:
        advice = "; set optim.weight_decay=0" if "argument 'weight_decay'" in str(error) else ""
        raise SettingsError(f"cannot create the optimiser '{optim.name}': {error}{advice}") from error
