"""Recipes, sampling, augmentation, the training loop and export."""
