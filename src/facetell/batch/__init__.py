"""Scans of many files: listing inputs, and writing, resuming and verifying results."""
