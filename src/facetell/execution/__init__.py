"""Runs tasks in worker processes or on Ray."""
