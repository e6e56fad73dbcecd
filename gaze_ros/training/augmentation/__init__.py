"""Data augmentation of training samples."""
