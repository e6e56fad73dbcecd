import zipfile

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gaze_ros import EstimatorConfig, GazeEstimator, InputError
from gaze_ros.vision.regression.model_file import SHIPPED_MODEL, load_model, write_component
from support.demo_recording import load_demo_frames
from support.paths import FIXTURES_DIRECTORY

FORMAT_1, FORMAT_2, FORMAT_3, FORMAT_4 = (
    FIXTURES_DIRECTORY / f"model_format_{n}.npz" for n in (1, 2, 3, 4)
)
"""Small models in each released format. Every later release must load them."""


def write_modified_model(path, source=FORMAT_1, **changes):
    with np.load(source) as arrays:
        contents = {**arrays, **changes}
    np.savez(path, **{key: value for key, value in contents.items() if value is not None})
    return path


def test_shipped_models_are_under_25_megabytes():
    assert 0 < sum(path.stat().st_size for path in SHIPPED_MODEL.parent.iterdir()) < 25e6


@pytest.mark.parametrize("path", [FORMAT_1, FORMAT_2, FORMAT_3, FORMAT_4])
def test_each_format_loads_completely_and_locates_pupils(tmp_path, path):
    with (tmp_path / "copy.npz").open("wb") as file:
        write_component(load_model(path), file)
    with np.load(path) as old, np.load(tmp_path / "copy.npz") as new:
        for key in set(old) - {"format_version"}:
            new_key = key.replace("one_eye", "centre").replace("voter/doubt", "eye_quality")
            if path == FORMAT_3 and key.startswith("encoder/eye_head"):
                assert np.array_equal(old[key], new[key][:3]) and not new[key][3:].any()
            elif key != "voter/encoder_feature_count":
                assert np.array_equal(old[key], new[new_key])
    image = load_demo_frames()[10].image
    expected = GazeEstimator().estimate(image)[0].pupils
    [face] = GazeEstimator(EstimatorConfig(model=path)).estimate(image, eyes=expected + 4)
    assert face.pupils == pytest.approx(expected, abs=3)


@pytest.mark.parametrize(
    ("path", "gaze", "sigma", "openness"),
    [
        (FORMAT_2, (0.208, -0.005), 10.6, 0.95),
        (FORMAT_3, (0.301, -0.007), 5.65, 0.95),
        (FORMAT_4, (0.294, 0.052), 5.16, 0.84),
    ],
)
def test_stored_model_keeps_its_outputs(path, gaze, sigma, openness, monkeypatch):
    # The expected values were recorded with eight starts.
    monkeypatch.setattr("gaze_ros.vision.observer.STILL_RUN_COUNT", 8)
    estimator = GazeEstimator(EstimatorConfig(model=path))
    [face] = estimator.estimate(load_demo_frames()[10].image, eyes=[[177, 226], [221, 229]])
    assert face.gaze[:2] == pytest.approx(gaze, abs=0.02)
    assert face.sigma == pytest.approx(sigma, rel=0.1)
    assert face.openness == pytest.approx(openness, abs=0.04)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"format_version": 99}, "format is 99"),
        ({"voter/placements": None}, "voter/placements"),
        ({"mean_shape": np.full((23, 2), np.nan, "f4")}, "not finite"),
        ({"mean_shape": np.array([{}], object)}, "pickle"),
        ({"check/rows": np.array([400])}, "check/rows has index 400; expected 0 to 22"),
        (
            {"mean_shape": np.zeros((3, 2), "f4")},
            r"mean_shape has shape \(3, 2\); expected \(23, 2\)",
        ),
        ({"mean_shape": np.zeros((23, 2))}, "mean_shape has dtype float64; expected float32"),
        ({"check/patch/width": 63}, "check/patch/width is 63; expected a multiple of 4"),
        ({"format_version": 2}, "centre"),
        ({"check/patch/width": 64}, "check/regressor/weights has shape .*; expected"),
    ],
)
def test_invalid_model_error_names_file_and_cause(tmp_path, changes, cause):
    with pytest.raises(InputError, match=f"wrong.npz.*{cause}"):
        load_model(write_modified_model(tmp_path / "wrong.npz", **changes))


@settings(max_examples=25)
@given(st.floats(0, 0.999), st.booleans())
def test_corrupted_file_raises_or_loads_unchanged(tmp_path, relative_offset, truncate):
    content = bytearray(FORMAT_1.read_bytes())
    offset = int(relative_offset * len(content))
    content[offset:] = b"" if truncate else bytes([content[offset] ^ 0xFF]) + content[offset + 1 :]
    (tmp_path / "damaged.npz").write_bytes(content)
    try:
        model = load_model(tmp_path / "damaged.npz")
    except InputError as error:
        assert "damaged.npz" in str(error)
    else:
        assert not truncate
        np.testing.assert_equal(model, load_model(FORMAT_1))


@pytest.mark.parametrize(
    ("key", "value", "cause"),
    [
        ("encoder/eye_branch/convolutions/0/stride", 0, "stride is 0"),
        ("encoder/eye_branch/convolutions/0/stride", 1, "projection/weights has shape"),
        ("encoder/eye_branch/convolutions/count", 0, "count is 0"),
        ("encoder/face_branch/patch/width", 96, "projection/weights has shape"),
        ("encoder/fusion/count", 0, "count is 0"),
        ("encoder/eye_branch/convolutions/0/weights", np.ones((40, 1, 1, 16), "f4"), "kernel"),
        ("voter/encoder_feature_count", 3, "encoder_feature_count is 7"),
    ],
)
def test_inconsistent_encoder_is_rejected(tmp_path, key, value, cause):
    with pytest.raises(InputError, match=cause):
        load_model(write_modified_model(tmp_path / "wrong.npz", FORMAT_3, **{key: value}))


def test_model_without_quality_stage_or_encoder_is_rejected(tmp_path):
    with np.load(FORMAT_4) as archive:
        removed = {key: None for key in archive if key.startswith("encoder/")}
    with pytest.raises(InputError, match="neither eye_quality nor encoder"):
        load_model(write_modified_model(tmp_path / "wrong.npz", FORMAT_4, **removed))


def test_every_array_with_wrong_shape_is_named(tmp_path):
    with np.load(FORMAT_3) as archive:
        arrays = {key: value for key, value in archive.items() if value.ndim}
    assert len(arrays) > 40
    for key, value in arrays.items():
        path = write_modified_model(tmp_path / "wrong.npz", FORMAT_3, **{key: value[None]})
        with pytest.raises(InputError, match=f"{key} has shape .*; expected"):
            load_model(path)


@pytest.mark.parametrize(
    ("signature", "offset", "flipped_bits"),
    [
        pytest.param(b"PK\1\2", 8, 0x01, id="said to be encrypted"),
        pytest.param(b"PK\1\2", 11, 0xFF, id="unknown compression"),
        pytest.param(b"\x93NUMPY", 8, 0x04, id="shorter array header"),
        pytest.param(b"\x93NUMPY", 8, 0x80, id="longer array header"),
    ],
)
def test_corrupted_header_raises(tmp_path, signature, offset, flipped_bits):
    path = write_modified_model(tmp_path / "damaged.npz")
    with zipfile.ZipFile(path) as archive:
        largest = max(archive.infolist(), key=lambda entry: entry.file_size)
    content = bytearray(path.read_bytes())
    content[content.index(signature, largest.header_offset) + offset] ^= flipped_bits
    path.write_bytes(content)
    with pytest.raises(InputError, match=r"damaged\.npz"):
        load_model(path)
