"""Frames to boxes, landmarks, tracks and crops."""
