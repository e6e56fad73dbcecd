"""Ground truth from CSV files, topics and TF, resampled at the frame stamps."""

from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx

from gaze_ros.errors import InputError
from gaze_ros.evaluation.ground_truth.csv_reader import read_gaze_csv
from gaze_ros.evaluation.ground_truth.gaze_series import GazeSeriesBuilder
from gaze_ros.evaluation.ground_truth.time_alignment import resample_ground_truth
from gaze_ros.evaluation.job_config import Job
from gaze_ros.io.files.cell_escaping import escape_cell, unescape_cell
from gaze_ros.io.files.csv_table import CsvTable
from gaze_ros.io.messages.constants import TF_MESSAGE
from gaze_ros.io.messages.gaze_messages import create_geometry_message, create_target_message
from gaze_ros.io.messages.serialization import create_message
from support.evaluation import ANGLES, create_stamped_header, write_blank_bag, write_table

CLEAN = """stamp,person,target_x,target_y,target_z
1700000000.125,Zoë Müller,-0.25,0.1,0
1700000000.25,Zoë Müller,0.5,0.0001,1.5
"""
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")
EXPORTED_FILES = {
    "semicolons": EUROPEAN.replace("\n", "\r\n").encode("utf-8-sig"),
    "unicode text": EUROPEAN.replace(";", "\t").encode("utf-16"),
    "quoted commas": "".join(
        f'"{x}"\n'.replace(";", '","') for x in EUROPEAN.splitlines()
    ).encode(),
    "thousands": EUROPEAN.replace("1700000000", "1.700.000.000").encode(),
    "french": EUROPEAN.replace("1700000000", "1\u202f700\u202f000\u202f000").encode(),
    "swiss": CLEAN.replace(",", ";").replace("1700000000", "1’700’000’000").encode(),
    "title and gaps": ("sep=;\nTrial 3;;;;\n;;;;\n" + EUROPEAN + ";;;;\n\n").encode(),
    "typed": CLEAN.replace("stamp", "Time (s)")
    .replace("target_", " Target ")
    .replace("-", "−")
    .encode(),
    "units row": CLEAN.replace("_z\n", "_z\ns,,m,m,m\n# seated\n").encode(),
    "exponent": EUROPEAN.replace("0,0001", "1,00E-04").replace("\n", "\r").encode(),
}


@pytest.mark.parametrize("file_format", EXPORTED_FILES)
def test_spreadsheet_export_parses_like_plain_csv(tmp_path, file_format):
    (tmp_path / "truth.csv").write_bytes(EXPORTED_FILES[file_format])
    ground_truth = read_gaze_csv(tmp_path / "truth.csv")
    assert ground_truth.names == ["Zoë Müller"]
    assert ground_truth.rows["stamp"].tolist() == [1700000000.125, 1700000000.25]
    assert ground_truth.rows["target"] == approx(np.array([[-0.25, 0.1, 0], [0.5, 0.0001, 1.5]]))


@settings(max_examples=40)
@given(
    st.lists(st.floats(-1e10, 1e10), min_size=3, max_size=3),
    st.sampled_from([".,", ",.", ", ", ".'"]),
    st.sampled_from(["{:.4f}", "{:,.4f}", "{:.6E}"]),
)
def test_numbers_parse_in_any_locale(tmp_path, values, separators, number_format):
    cells = [number_format.format(value) for value in values]
    text = ";".join(cells).translate(str.maketrans(".,", separators))
    (tmp_path / "t.csv").write_text(f"a;b;c\n{text}\n")
    ((_, numbers, _),) = CsvTable(tmp_path / "t.csv", ["a"]).read_rows("abc")
    assert numbers == [float(cell.replace(",", "")) for cell in cells]


@given(st.text(" '=+-@a\t", max_size=5))
def test_cell_escaping_round_trips_and_prevents_formulas(text):
    assert not escape_cell(text).lstrip(" ").startswith(("=", "+", "-", "@", "\t"))
    assert unescape_cell(escape_cell(text)) == text


@pytest.mark.parametrize(
    ("text", "expected_message"),
    [
        ("", "no header row"),
        ("stamp,x,y\n1,2,3", "needs the columns gaze_x"),
        (ANGLES, "no rows"),
        (ANGLES + "\n1,left,3", "line 2: yaw_deg is 'left'"),
        (ANGLES + "\n1,5,2,5,3,0", "line 2: the row has 6 cells"),
        (ANGLES + "\n,2,3", "line 2: there is no stamp"),
        (ANGLES + "\n1.7E+09,2,3\n1.7E+09,4,5", "lines 2 and 3.*rounded"),
        ("stamp;yaw_deg;pitch_deg\n1.250;10;0", "'1.250' may be decimals or thousands"),
        ("stamp;yaw_deg;pitch_deg\n1,5;10.5;0", "'10.5', which is not a number with ','"),
        ("stamp,yaw,pitch\n1,0.2,-0.1", "degrees or radians"),
        ("stamp,target_x,target_y,target_z\n1,300,100,0", "target_x_mm"),
    ],
)
def test_invalid_or_ambiguous_csv_error_names_cause(tmp_path, text, expected_message):
    (tmp_path / "truth.csv").write_text(text)
    with pytest.raises(InputError, match=expected_message):
        read_gaze_csv(tmp_path / "truth.csv")


def test_header_unit_suffixes_scale_values(tmp_path):
    columns = "stamp_ms,yaw_rad,pitch_rad,origin_x_mm,origin_y_mm,origin_z_mm"
    (row,) = read_gaze_csv(
        write_table(tmp_path / "t.csv", columns, [(1500, np.pi / 6, 0, 0, 20, 800)])
    ).rows
    assert (row["stamp"], *row["gaze"], *row["origin"]) == approx(
        (1.5, 0.5, 0, -(0.75**0.5), 0, 0.02, 0.8)
    )


@pytest.mark.parametrize(
    ("between_rows", "expected"),
    [
        ("auto", {0: 0, 0.05: 0.5, 0.1: 1, 0.2: 2, 0.4: 4}),
        ("interpolate", {0: 0, 0.05: 0.5, 0.1: 1, 0.2: 2, 0.25: 2.5, 0.3: 3, 0.4: 4}),
        ("hold", {0: 0, 0.05: 0, 0.1: 1, 0.2: 2, 0.25: 2, 0.3: 2, 0.4: 4, 0.45: 4}),
    ],
)
def test_resampling_follows_between_rows_mode(tmp_path, between_rows, expected):
    rows = [(0.2, 2, 0, 0), (0, 0, 0, 0), (0.1, 1, 0, 0), (0.4, 4, 0, 0), (0.5, "", "", "")]
    ground_truth = read_gaze_csv(
        write_table(tmp_path / "t.csv", "stamp,target_x,target_y,target_z", rows)
    )
    resampled = resample_ground_truth(
        np.array([-0.1, 0, 0.05, 0.1, 0.2, 0.25, 0.3, 0.4, 0.45, 0.5]), ground_truth, between_rows
    )
    assert dict(zip(resampled["stamp"], resampled["target"][:, 0])) == approx(expected)


def create_tf_entry(stamp, parent, child, translation, quaternion=(0, 0, 0, 1), topic="/tf"):
    pose = create_message(
        "geometry_msgs/msg/Transform",
        create_geometry_message("Vector3", translation),
        create_geometry_message("Quaternion", quaternion),
    )
    stamped = create_message(
        "geometry_msgs/msg/TransformStamped", create_stamped_header(stamp, parent), child, pose
    )
    return topic, stamp, create_message(TF_MESSAGE, [stamped])


@pytest.fixture
def robot_bag(tmp_path):
    """The camera is 1 m up and looks along the room's x. A ball rolls along its y, then is lost."""
    optical_rotation = (-0.5, 0.5, -0.5, 0.5)
    vector = create_message(
        "geometry_msgs/msg/Vector3Stamped",
        create_stamped_header(10, "room"),
        create_geometry_message("Vector3", (-1, 0, 0)),
    )
    others = [
        create_tf_entry(1, "room", "mast", (0, 0, 1), topic="/tf_static"),
        create_tf_entry(1, "mast", "camera", (0, 0, 0), optical_rotation, topic="/tf_static"),
        create_tf_entry(10, "room", "ball", (2, 0, 0)),
        create_tf_entry(10.2, "room", "ball", (2, 1, 0)),
        create_tf_entry(11, "room", "ball", (2, 5, 0)),
        create_tf_entry(50, "room", "kite", (0, 0, 9)),
        create_tf_entry(10, "moon", "rock", (0, 0, 0)),
        ("/point", 10, create_target_message(create_stamped_header(10, "room"), (2, 1, 0))),
        ("/vector", 10, vector),
    ]
    return write_blank_bag(tmp_path / "robot", [10, 10.1, 10.2, 10.5], others)


def test_tf_target_is_interpolated_at_frame_stamps(robot_bag):
    targets = Job(robot_bag, "ball").read_ground_truth().rows["target"]
    assert targets[:3] == approx(np.array([[0, 1, 2], [-0.5, 1, 2], [-1, 1, 2]]), abs=1e-6)
    assert np.isnan(targets[3]).all()
    assert Job(robot_bag, "room").read_ground_truth().rows["target"] == approx(
        np.tile([0, 1, 0], (4, 1))
    )


def test_topic_is_transformed_to_camera_frame(robot_bag):
    assert Job(robot_bag, "point").read_ground_truth().rows["target"][0] == approx([-1, 1, 2])
    assert Job(robot_bag, "/vector").read_ground_truth().rows["gaze"][0] == approx([0, 0, -1])


@pytest.mark.parametrize(
    ("name", "expected_message"),
    [
        ("kite", "50.000 to 50.000 s.* 10.000 to 10.500 s"),
        ("rock", "TF does not join 'rock'"),
        ("bal", "/point, /vector. TF frames: ball"),
        ("/rgb/image", "must be one of PointStamped"),
        (None, "no file .*robot_truth.csv"),
    ],
)
def test_invalid_bag_ground_truth_raises(robot_bag, name, expected_message):
    with pytest.raises(InputError, match=expected_message):
        Job(robot_bag, name).read_ground_truth()


def test_head_quaternion_is_normalized():
    unit_quaternion = np.array([0.0, 0.0, 0.5**0.5, 0.5**0.5])
    zero_vector = create_geometry_message("Vector3", np.zeros(3))
    builder = GazeSeriesBuilder("a topic")
    for length in (1, 3):
        head = create_message("geometry_msgs/msg/Quaternion", *length * unit_quaternion)
        fields = {
            "direction": zero_vector,
            "origin": zero_vector,
            "pupils": np.zeros(4),
            "box": np.zeros(4),
            "sigma": 1,
        }
        gaze = SimpleNamespace(id="a", head_orientation=head, eyes_seen=True, **fields)
        builder.add_messages(length, [gaze])
    assert builder.rows["head"] == approx(np.array([[0, 1, 0]] * 2))
