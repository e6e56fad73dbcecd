"""Which pixels a search gives to the detector. White squares stand in for heads."""

import cv2
import numpy as np
import pytest

from gaze_ros.vision.detection.detection import Detection, DetectionMode
from gaze_ros.vision.detection.scheduler import SearchScheduler
from gaze_ros.vision.detection.still_search import search_still_image
from gaze_ros.vision.detection.yunet import YuNet
from gaze_ros.vision.head.boxes import HeadBox


class SquareDetector(YuNet):
    """Has YuNet's settings. A square under 15 pixels is only a proposal."""

    def __init__(self):
        self.pixel_counts = []

    def detect(self, image, mode, frontal_only=False):
        self.pixel_counts.append(image.size)
        _, _, statistics, centers = cv2.connectedComponentsWithStats((image > 200).astype(np.uint8))
        return [
            Detection(
                HeadBox(tuple(center), size), np.array([center] * 2), 0.9 if size >= 15 else 0.2
            )
            for size, center in zip(statistics[1:, 3], centers[1:])
            if size >= 15 or mode is DetectionMode.PROPOSAL
        ]


def draw_squares(shape, squares):
    image = np.zeros(shape, np.uint8)
    for x, y, side in squares:
        image[y - side // 2 : y + side // 2, x - side // 2 : x + side // 2] = 255
    return image


def assert_detected(detections, squares):
    actual = sorted((*item.box.center_px, item.box.size_px) for item in detections)
    np.testing.assert_allclose(actual, sorted(squares), atol=8)


@pytest.mark.parametrize(
    ("squares", "is_fine_level_skipped"),
    [
        ([(900, 700, 500)], True),
        ([(900, 700, 500), (1500, 300, 200)], True),
        ([(900, 700, 500), (2020, 30, 48)], False),
        ([(900, 700, 170)], False),
        ([(300, 200, 48)], False),
    ],
)
def test_fine_level_is_skipped_only_if_all_faces_are_large(squares, is_fine_level_skipped):
    detector = SquareDetector()
    assert_detected(
        search_still_image(detector, draw_squares((1536, 2048), squares), 0, 26), squares
    )
    assert (max(detector.pixel_counts) < 500**2) == is_fine_level_skipped


@pytest.mark.parametrize("square", [(60, 60, 100), (700, 400, 100), (1220, 900, 110)])
def test_video_search_covers_only_the_changed_area(square):
    detector = SquareDetector()
    scheduler = SearchScheduler(detector)
    scheduler.record_head_size(1, 0.0)
    scheduler.mark_searched(draw_squares((960, 1280), []), 0.0, 0.3)
    image = draw_squares((960, 1280), [square])
    assert_detected(scheduler.run_due_search(image, 0.3, 0.3, []), [square])
    assert detector.pixel_counts[0] <= 96**2


def test_changes_on_a_tracked_torso_are_searched_once_a_second():
    face_box, square = (600, 100, 100, 130), (650, 500, 100)
    scheduler = SearchScheduler(SquareDetector())
    scheduler.record_head_size(1, 0.0)
    scheduler.mark_searched(draw_squares((960, 1280), []), 0.0, 0.6)
    image = draw_squares((960, 1280), [square])
    assert not scheduler.run_due_search(image, 0.6, 0.6, [face_box])
    assert_detected(scheduler.run_due_search(image, 1.2, 0.6, [face_box]), [square])


def test_local_changes_do_not_postpone_the_search_of_the_whole_frame():
    static_square = (1000, 700, 200)
    scheduler = SearchScheduler(SquareDetector())
    images = [draw_squares((960, 1280), [static_square, (x, 100, 40)]) for x in (100, 200)]
    scheduler.mark_searched(images[0], 0.0, 0.5)
    results = [scheduler.run_due_search(images[i % 2], i / 2, 0.5, []) for i in range(1, 10)]
    assert not any(results[:-1])
    assert_detected(results[-1], [static_square])
