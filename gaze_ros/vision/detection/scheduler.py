"""Where and when to run the detector in a video.

Detection costs many times more than tracking, so each frame gets at most one detection pass: the
full frame for near faces, or one of its tiles for far ones, and only where that has changed.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from gaze_ros.geometry.channel_order import copy_as_gray, resize_image
from gaze_ros.type_aliases import BoolArray, ImageArray
from gaze_ros.vision.detection.detection import Detection, DetectionMode, Detector
from gaze_ros.vision.detection.search import (
    FACE_WIDTH_PER_HEAD_SIZE,
    QUARTER_TURNS,
    Rectangle,
    SearchRegion,
    compute_coarse_scale,
    search_region,
)

_TILE_FRACTION = 0.55
_PERIODS_PER_TILE = 4
_PERIODS_PER_TILE_WITHOUT_TRACKS = 2
_THUMBNAIL_SIZE = (64, 48)
_MIN_CHANGE_GRAY_LEVELS = 16
_MIN_CHANGED_CELL_COUNT = 2
_CHANGE_MARGIN_CELLS = 3
_CHANGE_MARGIN_FRACTION = 0.15
"""A head can extend beyond the changed cells, by these two together."""
_MAX_PASS_AGE_S = 4.0
"""After this, a pass is repeated even if its area has not changed."""
_MAX_TORSO_CHANGE_AGE_S = 1.0
"""For this long, changes that lie only on the torsos of tracked people start no pass."""
_HEAD_EXTENT = (-0.15, -0.3, 1.15, 1.1)
_TORSO_EXTENT = (-1.2, 0.9, 2.2, 4.5)
"""Left, top, right and bottom, in the widths and heights of an upright face's box."""
_FACE_WIDTH_MARGIN = 1.4
"""A face is detected reliably from this multiple of the detector's minimum width."""
_MAX_SCALE_GAIN = 1.5
_HEAD_SIZE_MEMORY_S = 5.0

_Bounds = tuple[int, int, int, int]
"""The left, top, right and bottom pixels."""


@dataclass
class _DetectionPass:
    """An area, as fractions of the image, and its state when it was last searched."""

    corner: tuple[float, float] = (0.0, 0.0)
    fraction: float = 1.0
    quarter_turns: int = 0
    """In addition to the rotation at which faces were last found."""
    stamp: float = -math.inf
    complete_stamp: float = -math.inf
    """Of the last search of the whole area."""
    thumbnail: ImageArray | None = None

    def compute_bounds(self, shape: Sequence[int]) -> _Bounds:
        """Return the area in an image of `shape`."""
        height, width = shape[:2]
        left, top = int(width * self.corner[0]), int(height * self.corner[1])
        right = left + math.ceil(width * self.fraction)
        bottom = top + math.ceil(height * self.fraction)
        return left, top, right, bottom

    def find_change(
        self,
        thumbnail: ImageArray,
        tracked_boxes: Sequence[Rectangle],
        shape: Sequence[int],
        skips_torsos: bool,
    ) -> _Bounds | None:
        """Return where `thumbnail` differs from the last one outside the tracked heads, or None.

        With `skips_torsos`, it must also differ somewhere outside the tracked people's torsos.
        """
        is_changed = cv2.absdiff(thumbnail, self.thumbnail) > _MIN_CHANGE_GRAY_LEVELS
        _clear_cells(is_changed, tracked_boxes, _HEAD_EXTENT, shape)
        left, top, right, bottom = self.compute_bounds(is_changed.shape)
        changed_cells = is_changed[top:bottom, left:right].astype(np.uint8)
        if skips_torsos:
            _clear_cells(is_changed, tracked_boxes, _TORSO_EXTENT, shape)
        if np.count_nonzero(is_changed[top:bottom, left:right]) < _MIN_CHANGED_CELL_COUNT:
            return None
        scale_x, scale_y = _THUMBNAIL_SIZE[0] / shape[1], _THUMBNAIL_SIZE[1] / shape[0]
        x, y, width, height = cv2.boundingRect(changed_cells)
        margin = _CHANGE_MARGIN_CELLS + _CHANGE_MARGIN_FRACTION * max(width, height)
        return (
            int((left + x - margin) / scale_x),
            int((top + y - margin) / scale_y),
            int((left + x + width + margin) / scale_x),
            int((top + y + height + margin) / scale_y),
        )


class SearchScheduler:
    """Runs the periodic detection passes of one video. Stamps and periods are in seconds."""

    def __init__(self, detector: Detector) -> None:
        self._detector = detector
        self._full_pass = _DetectionPass()
        offsets = (0.0, 1 - _TILE_FRACTION)
        self._extra_passes = [
            *(_DetectionPass((x, y), _TILE_FRACTION) for y in offsets for x in offsets),
            *(_DetectionPass(quarter_turns=count) for count in QUARTER_TURNS[1:]),
        ]
        self._next_full_stamp = -math.inf
        self._next_extra_stamp = -math.inf
        self._min_head_size_px = math.inf
        self._min_head_stamp = -math.inf
        self.quarter_turns = 0
        """The rotation that brings this camera's faces upright."""

    def request_full_search(self) -> None:
        """Search the full area of the next frame, even if it has not changed."""
        self._next_full_stamp = -math.inf
        self._full_pass.complete_stamp = -math.inf

    def record_head_size(self, size_px: float, stamp: float) -> None:
        """Keep heads of `size_px` detectable: others are likely as far away."""
        if size_px <= self._min_head_size_px or stamp - self._min_head_stamp > _HEAD_SIZE_MEMORY_S:
            self._min_head_size_px = size_px
            self._min_head_stamp = stamp

    def mark_searched(self, image: ImageArray, stamp: float, period: float) -> None:
        """Count every pass as done, because `image` was searched as a still image."""
        thumbnail = _create_thumbnail(image)
        for detection_pass in (self._full_pass, *self._extra_passes):
            detection_pass.stamp = detection_pass.complete_stamp = stamp
            detection_pass.thumbnail = thumbnail
        self._next_full_stamp = stamp + period
        self._next_extra_stamp = stamp + period / 2

    def run_due_search(
        self, image: ImageArray, stamp: float, period: float, tracked_boxes: Sequence[Rectangle]
    ) -> list[Detection]:
        """Return the detections of the pass that is due at `stamp`, if any is."""
        passes = self._pop_due_passes(stamp, period, bool(tracked_boxes))
        if not passes:
            return []
        thumbnail = _create_thumbnail(image)
        for candidate in sorted(passes, key=lambda candidate: candidate.stamp):
            if stamp - candidate.complete_stamp > _MAX_PASS_AGE_S * len(passes):
                change: _Bounds | None = candidate.compute_bounds(image.shape)
            else:
                is_recent = stamp - candidate.stamp < _MAX_TORSO_CHANGE_AGE_S * len(passes)
                skips_torsos = is_recent and not self.quarter_turns
                change = candidate.find_change(thumbnail, tracked_boxes, image.shape, skips_torsos)
            if change is None:
                continue
            whole_region = self._create_region(candidate, image.shape, stamp)
            region = _crop_region(whole_region, change, self._detector.size_multiple)
            if region == whole_region:
                candidate.complete_stamp = stamp
            candidate.stamp = stamp
            candidate.thumbnail = thumbnail
            return search_region(self._detector, image, region, DetectionMode.FAST, tracked_boxes)
        return []

    def _pop_due_passes(
        self, stamp: float, period: float, has_tracks: bool
    ) -> list[_DetectionPass]:
        if stamp >= self._next_full_stamp:
            self._next_full_stamp = stamp + period
            return [self._full_pass]
        if stamp < self._next_extra_stamp:
            return []
        if not has_tracks:
            self._next_extra_stamp = stamp + period * _PERIODS_PER_TILE_WITHOUT_TRACKS
            return self._extra_passes
        self._next_extra_stamp = stamp + period * _PERIODS_PER_TILE
        return [candidate for candidate in self._extra_passes if not candidate.quarter_turns]

    def _create_region(
        self, detection_pass: _DetectionPass, shape: Sequence[int], stamp: float
    ) -> SearchRegion:
        left, top, right, bottom = detection_pass.compute_bounds(shape)
        scale = compute_coarse_scale(self._detector, (right - left) * (bottom - top))
        if stamp - self._min_head_stamp <= _HEAD_SIZE_MEMORY_S:
            face_width_px = FACE_WIDTH_PER_HEAD_SIZE * self._min_head_size_px
            required_scale = _FACE_WIDTH_MARGIN * self._detector.min_face_width_px / face_width_px
            scale = min(max(scale, required_scale), _MAX_SCALE_GAIN * scale, 1.0)
        quarter_turns = (self.quarter_turns + detection_pass.quarter_turns) % 4
        return SearchRegion(
            left, top, right, bottom, scale, quarter_turns, bool(detection_pass.quarter_turns)
        )


def _crop_region(region: SearchRegion, bounds: _Bounds, size_multiple: int) -> SearchRegion:
    """Return the part of `region` that covers `bounds`, widened to `size_multiple` when scaled."""

    def crop_axis(start: int, stop: int, min_start: int, max_stop: int) -> tuple[int, int]:
        start, stop = max(start, min_start), min(stop, max_stop)
        step = size_multiple / region.scale
        length = min(round(math.ceil((stop - start) / step) * step), max_stop - min_start)
        start = min(max((start + stop - length) // 2, min_start), max_stop - length)
        return start, start + length

    left, right = crop_axis(bounds[0], bounds[2], region.left, region.right)
    top, bottom = crop_axis(bounds[1], bounds[3], region.top, region.bottom)
    return region._replace(left=left, top=top, right=right, bottom=bottom)


def _clear_cells(
    is_changed: BoolArray, boxes: Sequence[Rectangle], extent: Sequence[float], shape: Sequence[int]
) -> None:
    """Clear the thumbnail cells in `extent` of each of `boxes`, in an image of `shape`."""
    scale_x, scale_y = _THUMBNAIL_SIZE[0] / shape[1], _THUMBNAIL_SIZE[1] / shape[0]
    for x, y, width, height in boxes:
        left, right = (max(int((x + f * width) * scale_x), 0) for f in extent[::2])
        top, bottom = (max(int((y + f * height) * scale_y), 0) for f in extent[1::2])
        is_changed[top : bottom + 1, left : right + 1] = False


def _create_thumbnail(image: ImageArray) -> ImageArray:
    return copy_as_gray(resize_image(image, _THUMBNAIL_SIZE))
