"""Comparison of the aspect ratios of images and screens."""

from collections.abc import Sequence


def has_same_aspect_ratio(
    shape: Sequence[float], reference_shape: Sequence[float], tolerance: float
) -> bool:
    """Return whether two aspect ratios differ by at most the fraction `tolerance`.

    Both shapes start with two positive sizes, in the same axis order and in any unit.
    """
    return abs(shape[0] * reference_shape[1] / (shape[1] * reference_shape[0]) - 1) <= tolerance
