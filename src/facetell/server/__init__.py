"""The HTTP API and its upload page."""
