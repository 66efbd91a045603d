"""The choices that `evaluate` and an experiment's recipe share."""

from typing import Literal

type Level = Literal["frame", "video"]
type FigureFormat = Literal["png", "pdf", "svg"]

type Pooling = Literal["mean_logit", "mean_probability"]
"""How the frame scores of a bundle or run become a video's score."""

type UnscoredPolicy = Literal["exclude", "chance"]
"""Whether a sample without a score is excluded for every detector, or gets a fake probability of 0.5."""
