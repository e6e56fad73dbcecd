"""Gaze redirection of portraits, by translating the eyeballs and warping the eyelids.

Lengths are in millimeters, which equal sample pixels. A gaze is the x and y of a unit vector.
"""

from __future__ import annotations

from typing import NamedTuple

import cv2
import numpy as np

from gaze_ros.training.dataset.portraits import PIXELS_PER_MM, Portrait
from gaze_ros.type_aliases import BoolArray, DepthArray, FloatArray, ImageArray
from gaze_ros.vision.regression import state

PUPIL_DISPLACEMENT_MM = np.array([12.6, 9.8])
"""Pupil displacement in millimeters per unit of gaze, as in the rendered eye."""
_IRIS_RADIUS_MM = 5.9
_UPPER_FALLOFF_MM = 7.0
_LOWER_FALLOFF_MM = 4.0
"""Distances over which an eyelid's displacement decays in the skin."""
_FALLOFF_PER_DISPLACEMENT = 1.4
"""The falloff grows with displacement, or the lashes and upper iris stretch into a false eye."""
_LID_MARGIN_MM = 0.5
"""Border of the aperture that is excluded from the eyeball, due to lashes and label errors."""
_UPPER_LID_POINTS = [0, 1, 2, 3, 4]
_LOWER_LID_POINTS = [0, 7, 6, 5, 4]
_ROI_HALF_SIZE_MM = np.array([20, 18])


class EyeLayers(NamedTuple):
    """The region of interest around one eye of a portrait."""

    roi: tuple[slice, slice]
    x: FloatArray
    """(1, columns)"""
    y: FloatArray
    """(rows, 1)"""
    upper: FloatArray
    """(1, columns): the y of the upper lid."""
    lower: FloatArray
    eyeball: FloatArray
    """The region with the eyelids inpainted."""


def split_eyes(portrait: Portrait) -> list[EyeLayers]:
    """Return the layers of both eyes of `portrait`, for `redirect_gaze`."""
    labels = portrait.state
    return [
        _extract_layers(portrait.image, labels[lids], labels[pupil])
        for lids, pupil in zip(state.EYELIDS, state.PUPILS, strict=True)
    ]


def redirect_gaze(
    portrait: Portrait, eyes: list[EyeLayers], gaze: FloatArray, lid_displacements: FloatArray
) -> Portrait:
    """Return `portrait` with a new gaze direction and updated labels.

    Args:
        portrait: A subject who looks at the camera.
        eyes: The result of `split_eyes(portrait)`.
        gaze: (2,) x and y of the unit gaze vector.
        lid_displacements: (2,) downward displacement of the upper and lower eyelid.
    """
    image = portrait.image.copy()
    labels = portrait.state.copy()
    shift = gaze * PUPIL_DISPLACEMENT_MM
    labels[state.EYE_GAZES] = gaze
    for eye, lids, pupil in zip(eyes, state.EYELIDS, state.PUPILS, strict=True):
        corners = np.sort(labels[lids[[0, 4]], 0])
        lid_profile = _compute_lid_profile(eye.x, corners)
        lower = eye.lower + lid_displacements[1] * lid_profile
        upper = np.minimum(eye.upper + lid_displacements[0] * lid_profile, lower)
        skin = _remap_roi(
            portrait.image[eye.roi], eye, eye.x, _compute_skin_source_y(eye, upper, lower)
        )
        columns = _compute_eyeball_source_x(eye.x, corners, labels[pupil, 0], shift[0])
        shift_y = shift[1] * np.minimum(2 * lid_profile, 1)
        eyeball = _remap_roi(eye.eyeball, eye, columns, eye.y - shift_y)
        alpha = np.clip((np.minimum(eye.y - upper, lower - eye.y) - _LID_MARGIN_MM / 2) * 1.5, 0, 1)
        image[eye.roi] = skin + alpha * (eyeball - skin) + 0.5
        for curve, rows in (
            (upper - eye.upper, _UPPER_LID_POINTS),
            (lower - eye.lower, _LOWER_LID_POINTS),
        ):
            inner = lids[rows[1:-1]]
            labels[inner, 1] += np.interp(labels[inner, 0], eye.x[0], curve[0])
        labels[pupil] += shift
    return Portrait(image, labels)


def _extract_layers(image: ImageArray, lids: FloatArray, pupil: FloatArray) -> EyeLayers:
    top_left, bottom_right = (
        np.rint((lids[[0, 4]].mean(axis=0) + side * _ROI_HALF_SIZE_MM) * PIXELS_PER_MM).astype(int)
        for side in (-1, 1)
    )
    roi = np.s_[top_left[1] : bottom_right[1], top_left[0] : bottom_right[0]]
    y, x = (((cells + 0.5) / PIXELS_PER_MM - 0.5).astype(np.float32) for cells in np.ogrid[roi])
    upper, lower = (
        _fit_lid_curve(lids[rows], x) for rows in (_UPPER_LID_POINTS, _LOWER_LID_POINTS)
    )
    lower = np.maximum(upper, lower)
    aperture_distance = np.minimum(y - upper, lower - y) - _LID_MARGIN_MM
    radius = np.hypot(x - pupil[0], y - pupil[1])
    pixels = image[roi].astype(np.float32)
    inpainted = _inpaint_radially(pixels, radius, aperture_distance > 0)
    eyeball = inpainted + np.clip(aperture_distance * 1.5 + 0.5, 0, 1) * (pixels - inpainted)
    return EyeLayers(roi, x, y, upper, lower, eyeball.astype(np.float32))


def _fit_lid_curve(points: FloatArray, x: FloatArray) -> FloatArray:
    """Return the eyelid's y at `x`, constant beyond the eye corners."""
    offset_x = np.clip(x, points[:, 0].min(), points[:, 0].max()) - points[2, 0]
    return np.polyval(np.polyfit(points[:, 0] - points[2, 0], points[:, 1], 4), offset_x)


def _inpaint_radially(pixels: FloatArray, radius: FloatArray, is_visible: BoolArray) -> FloatArray:
    """Return an image of the median visible intensity at each `radius` from the pupil."""
    rings = np.rint(np.minimum(radius[is_visible], _IRIS_RADIUS_MM + 2.5) * PIXELS_PER_MM)
    visible_rings = np.unique(rings)
    if not len(visible_rings):
        return pixels
    levels = [np.median(pixels[is_visible][rings == ring]) for ring in visible_rings]
    return np.interp(radius * PIXELS_PER_MM, visible_rings, levels)


def _compute_lid_profile(x: FloatArray, corners: FloatArray) -> FloatArray:
    """Return a parabola in `x` that is 1 at the eye center and 0 at and beyond `corners`."""
    return np.maximum(1 - ((2 * x - corners.sum()) / np.ptp(corners)) ** 2, 0)


def _compute_skin_source_y(eye: EyeLayers, upper: FloatArray, lower: FloatArray) -> FloatArray:
    """Return each pixel's source y when the eyelids move to `upper` and `lower`."""
    alpha = np.clip((eye.y - upper) / (lower - upper + 1e-3), 0, 1)
    falloff = max(_UPPER_FALLOFF_MM, _FALLOFF_PER_DISPLACEMENT * (upper - eye.upper).max())
    upper_weight = np.exp(-((np.maximum(upper - eye.y, 0) / falloff) ** 2))
    lower_weight = np.exp(-((np.maximum(eye.y - lower, 0) / _LOWER_FALLOFF_MM) ** 2))
    displacement = (1 - alpha) * upper_weight * (upper - eye.upper) + alpha * lower_weight * (
        lower - eye.lower
    )
    return eye.y - displacement


def _compute_eyeball_source_x(
    x: FloatArray, corners: FloatArray, pupil: float, shift: float
) -> FloatArray:
    """Return each pixel's source x: the iris translates rigidly and the sclera stretches."""
    iris = pupil + np.array([-1, 1]) * (_IRIS_RADIUS_MM + 0.7)
    ends = min(corners[0] + 2, iris[0] + shift - 1), max(corners[1] - 2, iris[1] + shift + 1)
    return x - np.interp(x, [ends[0], *(iris + shift), ends[1]], [0, shift, shift, 0])


def _remap_roi(pixels: DepthArray, eye: EyeLayers, x: FloatArray, y: FloatArray) -> FloatArray:
    columns, rows = np.broadcast_arrays(x - eye.x[0, 0], y - eye.y[0, 0])
    source_positions = (np.dstack([columns, rows]) * PIXELS_PER_MM).astype(np.float32)
    return cv2.remap(
        pixels.astype(np.float32),
        source_positions,
        None,
        cv2.INTER_LINEAR,
        borderMode=cv2.BORDER_REPLICATE,
    )
