"""A scan from file to result."""
