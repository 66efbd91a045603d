"""Inspection of training runs."""

import torch

from facetell.training.runs import RunDirectory


def load_weights(result):
    return torch.load(result.checkpoint)["state_dict"]


def assert_same_weights(actual_result, expected_result):
    torch.testing.assert_close(load_weights(actual_result), load_weights(expected_result), atol=0, rtol=0)


def read_log_column(result, column):
    return [float(row[column]) for row in RunDirectory(result.directory).read_log() if row[column]]
