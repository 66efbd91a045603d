"""Bytes to upright RGB frames, within stated limits."""
