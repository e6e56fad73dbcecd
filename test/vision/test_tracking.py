import numpy as np
import pytest

from gaze_ros import EstimatorConfig, GazeEstimator, InputError
from gaze_ros.geometry.rotations import angles_to_direction, compute_angle
from gaze_ros.vision.tracking.smoothing import GazeFilter
from support.demo_recording import load_demo_frames, load_demo_ground_truth
from support.detectors import DETECTORS


def track_images(images, detector="auto", rate=30, **settings):
    estimator = GazeEstimator(EstimatorConfig(detector=detector, **settings))
    return [estimator.track(image, None, None, i / rate) for i, image in enumerate(images)]


def get_ids(faces):
    return [face.id for face in sorted(faces, key=lambda face: face.origin[0])]


def remove_left_person(image):
    return np.hstack([np.repeat(image[:, :1], 320, axis=1), image[:, 320:]])


@pytest.mark.parametrize("detector", DETECTORS)
def test_two_people_keep_their_ids_and_accurate_gaze(detector):
    estimator, errors = GazeEstimator(EstimatorConfig(detector=detector)), []
    id_pairs = set()
    for frame, true_gazes in zip(load_demo_frames(), load_demo_ground_truth()[1], strict=True):
        faces = estimator.track(frame.image, frame.depth, frame.camera, frame.stamp_ns / 1e9)
        if len(faces) == 2:
            id_pairs.add(tuple(get_ids(faces)))
            faces.sort(key=lambda face: face.origin[0])
            errors.append(compute_angle(np.array([face.gaze for face in faces]), true_gazes))
    assert len(id_pairs) == 1 and len(errors) >= 0.85 * len(load_demo_frames())
    assert np.median(errors) < 7


def test_occluded_face_is_dropped_and_returns_with_its_id():
    image = load_demo_frames()[20].image
    moved = np.roll(image, 50, axis=1)
    results = track_images([image] * 3 + [remove_left_person(image)] * 15 + [moved] * 12)
    left, right = get_ids(results[2])
    assert [get_ids(faces) for faces in results[3:18]] == [[right]] * 15
    assert get_ids(results[-1]) == [left, right]


def test_face_absent_beyond_memory_gets_new_id():
    image = load_demo_frames()[20].image
    results = track_images([image] + [remove_left_person(image)] * 20 + [image] * 12, memory=0.5)
    assert get_ids(results[-1]) == [2, get_ids(results[0])[1]]


@pytest.mark.parametrize("detector", DETECTORS)
@pytest.mark.parametrize("arrival", [1, 5, 10])
def test_new_face_is_detected_within_300_ms(detector, arrival):
    image = load_demo_frames()[10].image
    results = track_images([remove_left_person(image)] * arrival + [image] * 9, detector)
    assert len(results[-1]) == len(results[arrival - 1]) + 1


def test_tracked_faces_are_delivered_before_search():
    estimator, image, delivered = GazeEstimator(), load_demo_frames()[10].image, []
    returned = [
        estimator.track(item, None, None, i / 30, delivered.append)
        for i, item in enumerate([remove_left_person(image)] + [image] * 12)
    ]
    arrival = list(map(len, returned)).index(2)
    assert delivered.pop(arrival) == returned.pop(arrival)[:1]
    assert delivered == returned and len(delivered[arrival]) == 2


def test_ids_survive_fast_motion():
    image = load_demo_frames()[20].image
    results = track_images([np.roll(image, int(90 * np.sin(i / 4)), axis=0) for i in range(40)])
    assert {tuple(get_ids(faces)) for faces in results} == {tuple(get_ids(results[0]))}
    assert len(results[0]) == 2


@pytest.mark.parametrize("detector", DETECTORS)
def test_far_faces_survive_sudden_pans_at_low_frame_rate(detector):
    far = np.pad(load_demo_frames()[20].image, ((240, 240), (320, 320), (0, 0)), mode="edge")
    shifts = [0, 0, 70, 140, 210, 140, 70, 0, 70, 70]
    results = track_images([np.roll(far, shift, axis=1) for shift in shifts], detector, rate=10)
    assert [get_ids(faces) for faces in results] == [get_ids(results[0])] * len(shifts)
    pupils = [faces[0].pupils - (shift, 0) for faces, shift in zip(results, shifts, strict=True)]
    assert len(results[0]) == 2 and np.ptp(pupils, axis=0).max() < 3


def test_new_face_is_detected_in_rotated_video():
    image = np.rot90(load_demo_frames()[10].image)
    results = track_images([np.full_like(image, 150)] * 5 + [image] * 150)
    assert len(results[-1]) == 2


def test_face_count_is_limited_to_max_faces():
    assert {
        len(faces) for faces in track_images([load_demo_frames()[20].image] * 12, max_faces=1)
    } == {1}


def test_earlier_stamp_restarts_without_reusing_ids():
    estimator, image = GazeEstimator(), load_demo_frames()[20].image
    before, after = (estimator.track(image, None, None, stamp) for stamp in (9.0, 1.0))
    assert len(after) == 2 and not set(get_ids(before)) & set(get_ids(after))
    with pytest.raises(InputError, match="stamp is nan"):
        estimator.track(image, None, None, float("nan"))


def test_planar_face_is_never_reported():
    estimator, frame = GazeEstimator(), load_demo_frames()[20]
    wall = np.full_like(frame.depth, 750)
    assert not any(estimator.track(frame.image, wall, frame.camera, i / 30) for i in range(15))


def test_smoothing_reduces_jitter_without_delaying_saccade():
    true_angles = np.repeat([[0.0, 0.0], [12.0, -5.0]], 60, axis=0)
    noisy = [
        angles_to_direction(*angles) for angles in np.random.default_rng(0).normal(true_angles, 0.9)
    ]
    gaze_filter, true_gazes = (
        GazeFilter(),
        np.array([angles_to_direction(*angles) for angles in true_angles]),
    )
    smooth = np.array([gaze_filter.update(gaze, 5.0, i / 30) for i, gaze in enumerate(noisy)])
    errors = compute_angle(smooth, true_gazes)
    assert errors.mean() < 0.6 * compute_angle(np.array(noisy), true_gazes).mean()
    assert compute_angle(smooth[60], noisy[60]) < 0.1


def test_brief_depth_mismatch_keeps_tracks():
    estimator, frame = GazeEstimator(), load_demo_frames()[20]
    depths = [frame.depth] * 20 + [np.full_like(frame.depth, 3000)] * 8
    results = [
        estimator.track(frame.image, item, frame.camera, i / 30) for i, item in enumerate(depths)
    ]
    assert [face.depth_used for face in results[-1]] == [False, False]
    assert results[-1][0].origin == pytest.approx(results[19][0].origin, abs=0.03)


@pytest.mark.parametrize("detector", DETECTORS)
def test_reversed_rgb_view_matches_bgr(detector):
    image = load_demo_frames()[10].image
    images = [remove_left_person(image)] + [image] * 12
    views = [np.ascontiguousarray(item[..., ::-1])[..., ::-1] for item in images]
    plain, viewed = (track_images(item, detector)[-1] for item in (images, views))
    assert len(plain) == 2
    assert np.array([f.gaze for f in viewed]) == pytest.approx(np.array([f.gaze for f in plain]))
