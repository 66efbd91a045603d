"""Creates networks by name."""

from collections.abc import Callable
from typing import Any

from facetell.errors import SettingsError
from facetell.networks.adapted import AdaptedEncoder, AdaptedSettings
from facetell.networks.base import Network
from facetell.networks.capsule import Capsule, CapsuleSettings
from facetell.networks.classifier import Classifier, ClassifierSettings
from facetell.networks.finegrained.network import FineGrained, FineGrainedSettings
from facetell.networks.m2eh.network import M2eh
from facetell.networks.m2eh.settings import M2ehSettings
from facetell.references import import_object, is_custom_name
from facetell.settings import Settings, format_unknown_name, validate_settings

# Stored bundles and runs may still name these.
REMOVED_NETWORKS = ("m2eh-lite", "ensemble")
NETWORKS: dict[str, tuple[Callable[[Any, bool], Network], Settings]] = {
    "m2eh-t": (M2eh, M2ehSettings()),
    "m2eh-s": (
        M2eh,
        M2ehSettings(swin_depths=(2, 2, 18, 2), convnext_depths=(3, 3, 27, 3), additive_depths=(4, 4, 36, 6)),
    ),
    "finegrained": (FineGrained, FineGrainedSettings()),
    "xception": (Classifier, ClassifierSettings(trunk="legacy_xception.tf_in1k")),
    "capsule": (Capsule, CapsuleSettings()),
    "timm": (Classifier, ClassifierSettings()),
    "adapted": (AdaptedEncoder, AdaptedSettings()),
}


def list_names() -> list[str]:
    return list(NETWORKS)


def create(name: str, pretrained: bool = False, **overrides: Any) -> Network:
    """Create a registered network, or call the user's `module:factory` with the same arguments."""
    if is_custom_name(name):
        return _create_custom_network(name, pretrained, overrides)
    if name in REMOVED_NETWORKS:
        raise SettingsError(f"the network '{name}' has been removed; bundles that were exported from it still scan")
    if name not in NETWORKS:
        raise SettingsError(format_unknown_name("network", name, NETWORKS))
    factory, defaults = NETWORKS[name]
    settings = validate_settings(type(defaults), defaults.model_dump() | overrides, f"network '{name}'")
    return factory(settings, pretrained)


def has_external_reference(settings: dict[str, Any]) -> bool:
    """Return whether `settings` would make timm load a file or repository, by a source prefix or an option."""
    backbone_names = str([settings.get("trunk"), settings.get("detail_trunk")])
    loading_keywords = ("pretrained", "checkpoint", "cache")
    options = settings.get("options") or {}
    return ":" in backbone_names or any(keyword in str(option) for option in options for keyword in loading_keywords)


def _create_custom_network(name: str, pretrained: bool, overrides: dict[str, Any]) -> Network:
    network = import_object(name, "network")(pretrained=pretrained, **overrides)
    if not isinstance(network, Network):
        raise SettingsError(f"'{name}' must return a facetell.networks.Network")
    return network
