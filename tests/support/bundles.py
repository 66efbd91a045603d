"""A stored bundle whose graph is a linear function of 4 x 4 mean colours, for tests that need no real detector."""

from pathlib import Path

FORMAT_1_BUNDLE = Path(__file__).parents[1] / "inference" / "samples" / "format-1"
