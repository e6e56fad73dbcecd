"""Annotation of an image with the estimated faces."""

from __future__ import annotations

import cv2
import numpy as np

from gaze_ros.geometry.camera import Camera
from gaze_ros.geometry.channel_order import copy_as_bgr
from gaze_ros.io.sources.frame import Frame
from gaze_ros.outputs.colors import get_person_color
from gaze_ros.outputs.markers import HEAD_ONLY_SUFFIX
from gaze_ros.type_aliases import FloatArray, ImageArray, IntArray
from gaze_ros.vision.face import Face

_ARROW_LENGTH_M = 0.2
_SUBPIXEL_BITS = 4
_LINE_STYLE = (cv2.LINE_AA, _SUBPIXEL_BITS)
_ARROW_TIP_FRACTION = 0.15
_OUTLINE_COLOR = (0, 0, 0)
_HEAD_DIRECTION_COLOR = (160, 160, 160)
_MIN_EYELID_FACE_WIDTH_PX = 120


def draw_overlay(frame: Frame, faces: list[Face], names: list[str] | None = None) -> ImageArray:
    """Return a BGR copy of the image with each face's box, eyes, gaze and label (`names` or id)."""
    canvas = copy_as_bgr(frame.image)
    for face, name in zip(faces, names or [str(face.id) for face in faces]):
        _draw_face(canvas, frame.camera, face, name)
    return canvas


def _convert_to_fixed_point(pixels: FloatArray) -> IntArray:
    """Convert `pixels` to the fixed-point coordinates of OpenCV's drawing functions."""
    return np.rint(np.clip(pixels, -1e6, 1e6) * 2**_SUBPIXEL_BITS).astype(np.int32)


def _draw_face(canvas: ImageArray, camera: Camera, face: Face, name: str) -> None:
    color = tuple(255 * channel for channel in reversed(get_person_color(name)))
    x, y, width, height = face.box
    line_width = max(1, round(width / 200))
    corners = _convert_to_fixed_point(np.array([[x, y], [x + width, y + height]])).tolist()
    cv2.rectangle(canvas, *corners, color, line_width, *_LINE_STYLE)
    if width >= _MIN_EYELID_FACE_WIDTH_PX and np.isfinite(face.eyelids).all():
        eyelids = list(_convert_to_fixed_point(face.eyelids))
        cv2.polylines(canvas, eyelids, True, color, line_width, *_LINE_STYLE)
    arrow_color = color if face.eyes_seen else _HEAD_DIRECTION_COLOR
    _draw_gaze_arrows(canvas, camera, face, arrow_color, line_width)
    _draw_label(canvas, face, name, color, line_width)


def _draw_gaze_arrows(
    canvas: ImageArray, camera: Camera, face: Face, color: tuple[float, ...], line_width: int
) -> None:
    # Both eyes share one image vector: in perspective, parallel rays toward the camera diverge.
    length_m = min(_ARROW_LENGTH_M, face.origin[2] / 3)
    start, end = camera.project(np.array([face.origin, face.origin + face.gaze * length_m]))
    # A head without landmarks has one arrow, from the sellion.
    tail_pixels = face.pupils if np.isfinite(face.pupils).all() else start[None]
    tails = _convert_to_fixed_point(tail_pixels).tolist()
    tips = _convert_to_fixed_point(tail_pixels + (end - start)).tolist()
    strokes = ((_OUTLINE_COLOR, 2 * line_width + 2), (color, 2 * line_width))
    for tail, tip in zip(tails, tips):
        for stroke in strokes:
            cv2.arrowedLine(canvas, tail, tip, *stroke, *_LINE_STYLE, _ARROW_TIP_FRACTION)


def _draw_label(
    canvas: ImageArray, face: Face, name: str, color: tuple[float, ...], line_width: int
) -> None:
    """Draw `name` and the distance above the box. A tilde marks a distance without depth."""
    distance_prefix = "" if face.depth_used else "~"
    suffix = "" if face.eyes_seen else HEAD_ONLY_SUFFIX
    label = f"{name}: {distance_prefix}{np.linalg.norm(face.origin):.2f} m{suffix}"
    x, y = np.minimum(face.box[:2], canvas.shape[1::-1]).tolist()
    position = (max(round(x), 0), max(round(y) - 6 * line_width, 14 * line_width))
    font = (cv2.FONT_HERSHEY_SIMPLEX, 0.45 * line_width)
    # A thicker copy is no outline: in OpenCV 5, thickness also changes the width of the text.
    (width, height), baseline = cv2.getTextSize(label, *font, line_width)
    left, bottom = position
    corners = (left, bottom - height), (left + width, bottom + baseline)
    cv2.rectangle(canvas, *corners, _OUTLINE_COLOR, cv2.FILLED)
    cv2.putText(canvas, label, position, *font, color, line_width, cv2.LINE_AA)
