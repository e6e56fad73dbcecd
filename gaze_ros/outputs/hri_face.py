"""The ROS4HRI representation of a face: region of interest, cropped image and landmarks."""

from __future__ import annotations

import math

import cv2
import numpy as np

from gaze_ros.geometry.channel_order import resample_image
from gaze_ros.io.sources.frame import Frame
from gaze_ros.type_aliases import FloatArray, ImageArray
from gaze_ros.vision.face import Face

CROP_SIZE = 128
LANDMARK_COUNT = 70
_ROLL_AXIS_LENGTH_M = 0.05
_SELLION_INDEX = 27
_PUPIL_INDICES = [68, 69]
_EYELID_INDICES = [[36, 37, 38, 39, 40, 41], [45, 44, 43, 42, 47, 46]]
"""OpenPose indices per eye (image left first), from the outer corner along the upper eyelid."""
_EYELID_SAMPLE_POSITIONS = np.arange(6) * 8 / 6
"""Fractional indices that resample the 8 eyelid points of a `Face` to the 6 of OpenPose."""


def compute_roi(frame: Frame, face: Face) -> list[float]:
    """Return the box of `face`: left, top, right and bottom as fractions of the image size."""
    x, y, width, height = face.box
    corners = np.array([[x, y], [x + width, y + height]])
    return _normalize_pixels(frame, corners).clip(0, 1).ravel().tolist()


def compute_landmarks(frame: Frame, face: Face) -> FloatArray:
    """Return (70, 3) x and y as fractions of the image size, and confidence (0 if invalid)."""
    pixels = np.full((LANDMARK_COUNT, 2), np.nan)
    for indices, eyelid in zip(_EYELID_INDICES, face.eyelids):
        pixels[indices] = np.transpose(
            [np.interp(_EYELID_SAMPLE_POSITIONS, range(8), coordinates) for coordinates in eyelid.T]
        )
    pixels[_SELLION_INDEX] = frame.camera.project(face.origin[None])[0]
    if face.eyes_seen:
        pixels[_PUPIL_INDICES] = face.pupils
    normalized = _normalize_pixels(frame, pixels)
    is_valid = ((normalized >= 0) & (normalized <= 1)).all(axis=1, keepdims=True)
    return np.where(is_valid, np.hstack([normalized, is_valid * face.confidence]), 0.0)


def crop_face(frame: Frame, face: Face, aligned: bool) -> ImageArray:
    """Return the box of `face` as (128, 128, 3) BGR, padded black; `aligned` removes roll."""
    x, y, width, height = face.box
    roll_deg = _compute_roll_deg(frame, face) if aligned else 0.0
    # warpAffine has no area interpolation, so a large face is warped at full size, then resized.
    box_side_px = max(width, height, 1.0)
    center = (float(x + width / 2), float(y + height / 2))
    warp_side_px = max(round(box_side_px), CROP_SIZE)
    transform = cv2.getRotationMatrix2D(center, roll_deg, warp_side_px / box_side_px)
    transform[:, 2] += (warp_side_px - 1) / 2 - np.array(center)
    crop = resample_image(
        frame.image, lambda image: cv2.warpAffine(image, transform, (warp_side_px, warp_side_px))
    )
    crop = cv2.resize(crop, (CROP_SIZE, CROP_SIZE), interpolation=cv2.INTER_AREA)
    # Zero the pixels outside the box.
    padding_x = round(CROP_SIZE * (1 - width / box_side_px) / 2)
    padding_y = round(CROP_SIZE * (1 - height / box_side_px) / 2)
    crop[:padding_y] = 0
    crop[CROP_SIZE - padding_y :] = 0
    crop[:, :padding_x] = 0
    crop[:, CROP_SIZE - padding_x :] = 0
    return crop if crop.ndim == 3 else cv2.cvtColor(crop, cv2.COLOR_GRAY2BGR)


def _compute_roll_deg(frame: Frame, face: Face) -> float:
    """Return the clockwise roll in the image: of the eye line, or else of the head's up axis."""
    delta_x, delta_y = face.pupils[1] - face.pupils[0]
    if math.isfinite(delta_x):
        return math.degrees(math.atan2(delta_y, delta_x))
    axis_ends = face.origin + np.outer((0, _ROLL_AXIS_LENGTH_M), face.head_rotation[:, 2])
    bottom, top = frame.camera.project(axis_ends)
    return math.degrees(math.atan2(top[0] - bottom[0], bottom[1] - top[1]))


def _normalize_pixels(frame: Frame, pixels: FloatArray) -> FloatArray:
    return (pixels + 0.5) / frame.image.shape[1::-1]
