"""The product's version, which is also available in a source tree that is not installed."""

VERSION = "0.1.0"
