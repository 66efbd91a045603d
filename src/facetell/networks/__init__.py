"""PyTorch networks and their losses, by name."""

from facetell.networks.base import CamLayer, Network, Outputs
from facetell.networks.registry import create, list_names

__all__ = ["CamLayer", "Network", "Outputs", "create", "list_names"]
