"""Bundles, ONNX inference, calibration and verdicts."""
