"""Pure functions from logits to verdicts."""
