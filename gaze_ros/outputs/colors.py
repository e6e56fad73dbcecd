"""Deterministic per-person colors, shared by overlays and markers."""

import colorsys
import zlib

_GOLDEN_RATIO = 0.618034


def get_person_color(person_id: str) -> tuple[float, float, float]:
    """Return the RGB color of `person_id`, with components from 0 to 1."""
    # The last character is added to the hash, so consecutive ids differ by the golden ratio in hue.
    hue_index = zlib.crc32(person_id[:-1].encode()) + sum(person_id[-1:].encode())
    hue = (0.3 + hue_index * _GOLDEN_RATIO) % 1
    return colorsys.hsv_to_rgb(hue, 0.8, 1.0)
