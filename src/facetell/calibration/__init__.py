"""Fits probabilities and thresholds, for a training run's export and for a user's own files."""
