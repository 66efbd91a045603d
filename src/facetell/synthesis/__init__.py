"""Labelled forgeries for training, and measures of their quality."""
