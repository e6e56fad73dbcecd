"""Cameras, rotations, depth sampling and interpolation."""
