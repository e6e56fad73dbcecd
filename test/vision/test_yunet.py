"""YuNet's file and network."""

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gaze_ros import InputError
from gaze_ros.paths import YUNET_FILE, get_data_directory
from gaze_ros.vision.detection.onnx_weights import parse_convolutions
from gaze_ros.vision.detection.yunet_network import CONVOLUTION_SHAPES, STRIDES, YuNetNetwork
from support.demo_recording import load_demo_frames


def encode_varint(value):
    return bytes([value]) if value < 128 else bytes([value % 128 + 128]) + encode_varint(value >> 7)


def encode_field(number, value):
    if isinstance(value, int):
        return encode_varint(8 * number) + encode_varint(value)
    return encode_varint(8 * number + 2) + encode_varint(len(value)) + value


def encode_model(convolutions):
    graph = b""
    for index, arrays in enumerate(convolutions):
        names = [b"weights%d" % index, b"bias%d" % index]
        inputs = b"".join(encode_field(1, name) for name in (b"input", *names))
        graph += encode_field(1, inputs + encode_field(4, b"Conv"))
        for name, array in zip(names, arrays):
            shape = b"".join(encode_field(1, side) for side in array.shape)
            data = encode_field(9, array.astype("<f4").tobytes())
            graph += encode_field(5, shape + encode_field(8, name) + data)
    return encode_field(1, 6) + encode_field(7, graph)


def create_convolutions(shapes):
    return [(np.zeros(shape), np.full(shape[0], index)) for index, shape in enumerate(shapes)]


def test_convolutions_are_parsed_in_order():
    expected = [(np.arange(400).reshape(2, 200, 1, 1), np.array([1, 2])), (np.ones(1), np.ones(1))]
    np.testing.assert_equal(parse_convolutions(encode_model(expected)), expected)


@settings(max_examples=300, deadline=None, derandomize=True)
@given(st.integers(0, 90), st.binary(max_size=12))
def test_corrupt_model_raises_only_value_error(position, replacement):
    content = encode_model(create_convolutions([(1, 1, 1, 1)]))
    try:
        convolutions = parse_convolutions(
            content[:position] + replacement + content[position + 1 :]
        )
    except ValueError:
        return
    assert all(array.dtype == np.float32 for arrays in convolutions for array in arrays)


def test_each_level_has_its_own_heads(tmp_path):
    path = tmp_path / "yunet.onnx"
    path.write_bytes(encode_model(create_convolutions(CONVOLUTION_SHAPES)))
    outputs = YuNetNetwork(path).compute_outputs(np.zeros((20, 70, 3), np.uint8))
    assert [output.shape for output in outputs] == [(4, 12, 16), (2, 6, 16), (1, 3, 16)]
    for level, output in enumerate(outputs):
        assert (output == np.repeat([30, 36, 42, 48], [1, 4, 1, 10]) + 2 * level).all()


@pytest.mark.parametrize(
    "content",
    [
        b"",
        b"<html>",
        encode_model(create_convolutions(CONVOLUTION_SHAPES))[:-9],
        encode_model(create_convolutions(CONVOLUTION_SHAPES[:-2])),
    ],
    ids=["empty", "text", "truncated", "other network"],
)
def test_other_file_is_rejected(tmp_path, content):
    (tmp_path / "yunet.onnx").write_bytes(content)
    with pytest.raises(InputError, match="not YuNet's network: run `gaze-ros fetch`"):
        YuNetNetwork(tmp_path / "yunet.onnx")


def test_network_matches_opencv():
    path = get_data_directory() / YUNET_FILE
    if not path.is_file():
        pytest.skip("YuNet has not been fetched")
    image = cv2.resize(load_demo_frames()[0].image, (160, 128))
    reference = cv2.dnn.readNetFromONNX(str(path))
    reference.setInput(cv2.dnn.blobFromImage(image))
    for stride, output in zip(STRIDES, YuNetNetwork(path).compute_outputs(image)):
        names = [f"{name}_{stride}" for name in ("cls", "bbox", "obj", "kps")]
        cells = output.reshape(-1, 16).copy()
        cells[:, [0, 5]] = 1 / (1 + np.exp(-cells[:, [0, 5]]))
        expected = np.hstack([item.reshape(len(cells), -1) for item in reference.forward(names)])
        np.testing.assert_allclose(cells, expected, atol=1e-3)
