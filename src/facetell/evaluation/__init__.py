"""Metrics, protocols, ablations, robustness and explanations."""
