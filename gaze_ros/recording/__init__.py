"""Guided recording of ground truth with on-screen targets."""
