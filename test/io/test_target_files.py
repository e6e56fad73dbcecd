"""Parsing of target files, and the error messages for invalid ones."""

import math
from contextlib import suppress

import numpy as np
import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from gaze_ros import InputError
from gaze_ros.attention.scene import Scene
from gaze_ros.io.target_files import parse_targets, read_targets

SPHERE_FIELDS = "shape: sphere, position: [0, 0, 1]"


def test_primitive_shapes_are_parsed(tmp_path):
    path = tmp_path / "targets.yaml"
    text = f"""
        cup: &cup {{shape: sphere, frame: /table, position: [0.1, 0.0, 5e-2], radius: 0.05}}
        007: {{<<: *cup, radius: .1}}
        no: {{shape: Box, frame: map, size: [1, 2, 3], rpy: [{-math.pi / 2}, 0, {-math.pi / 2}]}}
        écran: {{shape: screen, position: [0, 0, 0], size: [0.4, 0.2], pixels: [800, 400],
                 orientation: [0, 1, 0, 0]}}
    """
    path.write_text(text, encoding="utf-8-sig", newline="\r\n")
    targets = read_targets(str(path))
    cup, merged_cup, box, screen = targets.values()
    assert list(targets) == ["cup", "007", "no", "écran"]
    assert (cup.frame, cup.size, list(cup.pose[:3, 3])) == ("table", (0.1,) * 3, [0.1, 0, 0.05])
    assert (merged_cup.frame, merged_cup.size) == ("table", (0.2,) * 3)
    # The standard URDF rotation from body axes to optical axes.
    np.testing.assert_allclose(box.pose[:3, :3], [[0, 0, 1], [-1, 0, 0], [0, -1, 0]], atol=1e-9)
    assert (screen.frame, screen.pixels, screen.pose[2, 2]) == ("", (800, 400), -1)


@pytest.mark.parametrize(
    ("fields", "expected_message"),
    [
        ("position: [0, 0, 1], radius: 1", "shape is missing"),
        ("shape: ball", "shape is 'ball'; choose from sphere"),
        (SPHERE_FIELDS, "radius is missing"),
        (f"{SPHERE_FIELDS}, radius: -1", "radius is -1"),
        (f"{SPHERE_FIELDS}, radius: .nan", "radius is .nan"),
        (f"{SPHERE_FIELDS}, radius: 50", "radius is 50.*meters"),
        (f"{SPHERE_FIELDS}, radius: 5 cm", "radius is 5 cm"),
        (f"{SPHERE_FIELDS}, radius: 0,05", "'05' is not a field.*decimals with a point"),
        (f"{SPHERE_FIELDS}, raduis: 1", "'raduis' is not a field.*radius"),
        (f"{SPHERE_FIELDS}, radius: 1, radius: 2", "field 'radius' is duplicated"),
        (f"{SPHERE_FIELDS}, radius: 1, rpy: [0, 0, 90]", "rpy is .*radians"),
        (f"{SPHERE_FIELDS}, radius: 1, orientation: [0, 0, 0, 0]", "orientation is .*length"),
        (f"{SPHERE_FIELDS}, radius: 1, frame: [a]", "frame must be"),
        ("shape: sphere, radius: 1", "position is missing"),
        ("shape: sphere, radius: 1, position: [0,1, 0,2, 1]", "position is .*3 numbers"),
        ("shape: box, frame: f, size: [1, 1]", r"size is \[1, 1\]"),
        ("shape: screen, frame: f, size: [1920, 1080], pixels: [1, 1]", "size is .*meters"),
        ("shape: screen, frame: f, size: [1, 1], pixels: [1.920, 1.080]", "pixels is .*integers"),
        ("shape: mesh, frame: f, file: absent.stl", "file: absent.stl does not exist"),
    ],
)
def test_field_error_names_target_and_field(fields, expected_message):
    with pytest.raises(InputError, match=f"target 'cup': {expected_message}"):
        parse_targets(f"cup: {{{fields}}}")


@pytest.mark.parametrize(
    ("text", "expected_message"),
    [
        ("", "mapping of names to targets"),
        ("- cup", "mapping of names to targets"),
        ("cup: sphere", "'cup': expected a mapping of fields"),
        ("cup: {}\ncup: {}", "'cup' is duplicated on line 2"),
        ("person_a: {}", "not start with person_"),
        ("cup: {shape", "not valid YAML"),
    ],
)
def test_structure_error_names_file(tmp_path, text, expected_message):
    (path := tmp_path / "targets.yaml").write_text(text)
    with pytest.raises(InputError, match=f"targets.yaml.*{expected_message}"):
        read_targets(path)


YAML_VALUES = st.recursive(
    st.none() | st.floats() | st.integers() | st.text(max_size=4) | st.binary(max_size=2),
    lambda children: (
        st.lists(children, max_size=4) | st.dictionaries(st.text(max_size=2), children)
    ),
    max_leaves=5,
)


@given(st.sampled_from(["shape", "frame", "position", "rpy", "orientation", "size"]), YAML_VALUES)
def test_arbitrary_value_is_valid_or_rejected(field, value):
    fields = {"shape": "box", "position": [0, 0, 1], "size": [1, 1, 1], field: value}
    with suppress(InputError):
        target = Scene(parse_targets(yaml.safe_dump({"box": fields}))).targets["box"]
        assert np.isfinite(target.pose).all() and min(target.size) > 0


def test_relative_mesh_is_scaled_and_simplified(tmp_path):
    open3d = pytest.importorskip("open3d", reason="Open3D is optional")
    ball = open3d.geometry.TriangleMesh.create_sphere(100, 60).translate((0, 0, 500))
    open3d.io.write_triangle_mesh(str(tmp_path / "ball.ply"), ball)
    path = tmp_path / "targets.yaml"
    path.write_text("ball: {shape: mesh, frame: f, file: ball.ply, scale: 0.001}")
    target = read_targets(path)["ball"]
    assert len(target.triangles) <= 1000 and target.pose[2, 3] == pytest.approx(0.5, abs=0.003)
    np.testing.assert_allclose(np.linalg.norm(target.triangles, axis=2), 0.1, atol=0.003)
    path.write_text("ball: {shape: mesh, frame: f, file: ball.ply}")
    with pytest.raises(InputError, match="'ball': scale is 1.*millimeters"):
        read_targets(path)
