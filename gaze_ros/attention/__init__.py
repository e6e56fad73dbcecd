"""Gaze targets, target probabilities and attention events."""
