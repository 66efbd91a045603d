"""Measurements that write the tables in docs/. Run them from the checkout, as `python -m benchmarks.NAME`."""
