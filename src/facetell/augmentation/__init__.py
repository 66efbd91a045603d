"""Image degradations and synthetic blends."""
