"""The fine-grained multi-branch network."""
