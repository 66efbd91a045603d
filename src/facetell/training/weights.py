"""Networks with their weights: initial, from a bundle, or from a run's checkpoint."""

from pathlib import Path
from pickle import UnpicklingError
from typing import Any

import safetensors.torch
import torch
from torch import Tensor

from facetell import networks
from facetell.errors import BundleError, FacetellError
from facetell.inference.bundle import WEIGHTS, Bundle, open_bundle
from facetell.inference.inputs import InputFormat
from facetell.networks import Network
from facetell.networks.registry import REMOVED_NETWORKS, has_external_reference
from facetell.references import is_custom_name
from facetell.training.recipe import NetworkChoice


def get_input_format(network: Network, choice: NetworkChoice) -> InputFormat:
    return InputFormat(size=network.size, mean=network.mean, std=network.std, sharpen_blur=choice.sharpen_blur)


def _load_weights(network: Network, weights: dict[str, Tensor], origin: object) -> Network:
    try:
        network.load_state_dict(weights)
    except RuntimeError as error:
        raise BundleError(f"the weights of {origin} do not fit the network: {str(error)[:400]}") from error
    return network


def _load_bundle_weights(network: Network, bundle: Bundle) -> Network:
    return _load_weights(network, safetensors.torch.load(bundle.read(WEIGHTS)), bundle.directory)


def has_loadable_network(bundle: Bundle) -> bool:
    """Return whether `bundle` holds weights for a network that still exists."""
    return WEIGHTS in bundle.card.checksums and bundle.card.architecture.name not in REMOVED_NETWORKS


def load_bundle_network(bundle: Bundle, trusted: str | None = None) -> Network:
    """Rebuild a bundle's network. Its card may name code only if `trusted` is the same name, and never other files."""
    name, settings = bundle.card.architecture.name, bundle.card.architecture.settings
    if is_custom_name(name) and name != trusted:
        raise BundleError(f"the bundle needs the code '{name}'; to allow that, name it with --network")
    if not is_custom_name(name) and has_external_reference(settings):
        raise BundleError(f"{bundle.directory} is refused: its network's settings name files outside it")
    return _load_bundle_weights(networks.create(name, **settings), bundle).eval()


def _read_checkpoint(path: Path) -> dict[str, Any]:
    try:
        return torch.load(path, "cpu", weights_only=True, mmap=True)
    except (RuntimeError, EOFError, UnpicklingError) as error:
        raise FacetellError(f"{path} is corrupt: {error}") from error


def read_checkpoint_step(path: Path) -> int:
    return _read_checkpoint(path)["global_step"]


def load_checkpoint_network(path: Path, choice: NetworkChoice) -> tuple[Network, int]:
    """Return a checkpoint's network, with the averaged weights if the run averages, and its step count."""
    checkpoint = _read_checkpoint(path)
    weights = {
        name.removeprefix("network."): value
        for name, value in checkpoint["state_dict"].items()
        if name.startswith("network.")
    }
    network = _load_weights(networks.create(choice.name, **choice.settings), weights, path)
    return network.eval(), checkpoint["global_step"]


def create_initial_network(choice: NetworkChoice, is_resuming: bool) -> Network:
    pretrained = choice.pretrained and not is_resuming and not choice.start_from
    network = networks.create(choice.name, pretrained, **choice.settings)
    if choice.start_from and not is_resuming:
        _load_bundle_weights(network, open_bundle(choice.start_from))
    return network
