"""Looks, seats, polygon targets, TF poses and the discovery of recordings."""

from itertools import pairwise
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gaze_ros import Camera, InputError
from gaze_ros.analysis.discovery import find_recordings
from gaze_ros.analysis.looks import LookSegmenter
from gaze_ros.analysis.participants import SeatAssigner, read_participants
from gaze_ros.attention.scene import Scene
from gaze_ros.attention.targets import Target
from gaze_ros.io.bags.writer import write_bag
from gaze_ros.io.image_regions import ImageRegion
from gaze_ros.io.messages.builders import build_transform, create_header
from gaze_ros.io.messages.constants import DEFAULT_FRAME_ID, TF_MESSAGE
from gaze_ros.io.messages.serialization import create_message
from gaze_ros.io.sources.frame import Frame
from gaze_ros.io.target_files import parse_targets
from gaze_ros.offline.attention import RecordingAttention
from support.attention import create_gaze_ray

CAMERA = Camera(500, 500, 320, 240)
SEATS = """
child: {region: [[0, 0], [200, 480]]}
parent: {region: [[200, 0], [400, 0], [400, 480], [200, 480]]}
poster: {region: [[500, 0], [640, 480]], ignore: True}
"""


def segment_looks(targets):
    segmenter = LookSegmenter()
    for index, target in enumerate(targets):
        segmenter.add_frame(target.strip(), index / 10, 0.1)
    return [(look.target, round(look.start, 3), round(look.end, 3)) for look in segmenter.looks]


def test_looks_bridge_short_interruptions_and_skip_single_frames():
    expected = [("a", 0, 0.7), ("b", 0.7, 0.9), ("b", 1.4, 1.6)]
    assert segment_looks("aaab aabb     bb c") == expected


@given(st.text("abc ", max_size=40))
def test_looks_never_overlap(targets):
    assert all(first[2] <= second[1] for first, second in pairwise(segment_looks(targets)))


def test_names_follow_seats_across_track_ids(tmp_path):
    (path := tmp_path / "seats.yaml").write_text(SEATS)
    assigner = SeatAssigner(read_participants(path))

    def assign_ids(stamp, x_by_id):
        faces = [SimpleNamespace(id=i, box=(x - 10, 200, 20, 20)) for i, x in x_by_id.items()]
        return {name: face.id for name, face in assigner.assign_names(stamp, faces).items()}

    assert assign_ids(0.0, {0: 100, 1: 300, 2: 550}) == {"child": 0, "parent": 1}
    assert assign_ids(0.1, {0: 290, 1: 380}) == {"child": 0, "parent": 1}
    assert assign_ids(0.2, {0: 290}) == {"child": 0}
    assert assign_ids(0.3, {3: 100, 4: 300, 5: 450}) == {"child": 3, "parent": 4, "unnamed_5": 5}
    assert assign_ids(0.4, {3: 100, 4: 550}) == {"child": 3, "parent": 4}
    assert assign_ids(2.0, {3: 300, 4: 100}) == {"parent": 3, "child": 4}


@pytest.mark.parametrize(
    "fields, message",
    [
        ("{region: [0, 0, 320, 480]}", "region must be two opposite corners"),
        ("{region: [[0, 0], [0.5, 1]]}", "region has an area of 0.5"),
        ("{regoin: [[0, 0], [9, 9]]}", "'regoin' is not a field"),
        ("{profile: x}", "specify exactly one of region and position"),
        ("{position: [0, 0, 900]}", "position is"),
        ("{position: [0, 0, 1], ignore: maybe}", "ignore is 'maybe'"),
        ("{position: [0, 0, 1], profile: ./missing.yaml}", "profile: there is no profile"),
        ("{radius: 1, radius: 2}", "field 'radius' is duplicated"),
    ],
)
def test_participant_errors_name_the_entry_and_field(tmp_path, fields, message):
    (path := tmp_path / "seats.yaml").write_text(f"child: {fields}")
    with pytest.raises(InputError, match=f"entry 'child': {message}"):
        read_participants(path)


@pytest.mark.parametrize(
    "distance, point, expected",
    [
        (None, (0.3, 0.3, 0.8), "toy"),
        (None, (0.0, -0.4, 0.8), ""),
        (None, (0.0, 0.0, 0.0), "robot"),
        (0.8, (0.3, 0.3, 0.8), "toy"),
        (0.3, (0.3, 0.3, 0.8), ""),
    ],
)
def test_polygon_intercepts_gaze_within_its_depth_range(distance, point, expected):
    l_shape = np.array([[450, 380], [560, 380], [560, 440], [620, 440], [620, 470], [450, 470]])
    scene = Scene({"toy": ImageRegion(l_shape.astype(float), distance).create_target(CAMERA, 1.0)})
    gaze_ray = create_gaze_ray(point, origin=(0.0, 0.0, 1.0))
    scene.update_poses([gaze_ray], {})
    assert scene.names[scene.compute_probabilities(gaze_ray).argmax()] == expected


def test_node_targets_reject_polygons():
    with pytest.raises(InputError, match="'toy': shape is polygon"):
        parse_targets("toy: {shape: polygon, region: [[0, 0], [9, 9]]}")


def test_target_poses_come_from_the_bags_tf(tmp_path):
    with write_bag(tmp_path / "bag") as bag:
        for stamp_ns, x in ((10**9, 0.0), (11 * 10**8, 0.2)):
            header = create_header(stamp_ns, DEFAULT_FRAME_ID)
            transform = build_transform(header, "hand", (x, 0, 1), (0, 0, 0, 1))
            bag.write("/tf", create_message(TF_MESSAGE, [transform]), stamp_ns)

    def create_attention(frame_id):
        target = Target.create_sphere((0, 0, 0), 0.1, frame_id)
        return RecordingAttention(tmp_path / "bag", {"toy": target})

    inside, after = (Frame(ms * 10**6, np.zeros((4, 4)), CAMERA, True) for ms in (1050, 3000))
    attention = create_attention("hand")
    assert attention.update(inside, []).unplaced == []
    assert attention.tracker.scene.get_pose("toy")[:3, 3] == pytest.approx([0.1, 0, 1])
    assert attention.update(after, []).unplaced == ["toy"]
    with pytest.raises(InputError, match="'toy': frame: TF does not join 'foot'"):
        create_attention("foot").update(inside, [])


def test_directories_expand_to_recordings(tmp_path):
    names = "a.MP4 b.bag b.orig.bag c/metadata.yaml c/c_0.mcap d/e.mov f/0.png notes.txt out/v.mp4"
    for name in names.split():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / "out/metrics.json").write_text('{"gaze_ros": "analysis"}')
    expected = [tmp_path / name for name in ("a.MP4", "b.bag", "c", "d/e.mov")]
    assert find_recordings(tmp_path, False) == expected
    assert find_recordings(tmp_path, True) == [*expected, tmp_path / "f"]
