"""PNG depth that is decoded on demand equals the depth that OpenCV decodes."""

import struct
import zlib
from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from gaze_ros import InputError
from gaze_ros.io.codecs.png_rows import PngRowReader, is_gray_16_png
from gaze_ros.io.messages.builders import create_header
from gaze_ros.io.sources.assembler import AssemblerConfig
from gaze_ros.io.sources.deferred_depth import DeferredImage
from gaze_ros.io.sources.dispatch import SourceOptions, open_source
from gaze_ros.io.sources.frame import get_depth_source
from support.bag_files import write_frames_to_bag
from support.demo_recording import load_demo_frames
from support.driver_formats import (
    create_compressed_message,
    create_kinect_v1_messages,
    create_registered_messages,
    encode_image,
    encode_inverse_depth,
)

FRAMES = load_demo_frames()[:3]
PNG_TOPICS = ("/rgb/image", "/depth/image/compressedDepth")


def create_png(width, height, deflated):
    def create_chunk(content):
        return (
            struct.pack(">I", len(content) - 4) + content + struct.pack(">I", zlib.crc32(content))
        )

    header = b"IHDR" + struct.pack(">IIB4x", width, height, 16)
    contents = (header, b"IDAT" + deflated[:3], b"IDAT" + deflated[3:], b"IEND")
    return b"\x89PNG\r\n\x1a\n" + b"".join(map(create_chunk, contents))


def create_depth_message(header, png):
    return create_compressed_message(header, "16UC1; compressedDepth png", bytes(12) + png)


def create_millimeter_messages(frame):
    def create_depth(header, depth):
        return create_depth_message(header, encode_image(".png", depth))

    return create_registered_messages(frame, PNG_TOPICS, depth=create_depth)


def create_inverse_depth_messages(frame):
    def create_depth(header, depth):
        parameters, values = encode_inverse_depth(depth / 1000)
        data = parameters + encode_image(".png", values)
        return create_compressed_message(header, "32FC1; compressedDepth", data)

    return create_registered_messages(frame, PNG_TOPICS, depth=create_depth)


def create_unregistered_messages(frame):
    messages = create_kinect_v1_messages(frame)
    topic = next(topic for topic in messages if "depth" in topic and "info" not in topic)
    raw = messages.pop(topic)
    png = encode_image(".png", raw.data.view(np.uint16).reshape(raw.height, raw.width))
    return messages | {f"{topic}/compressedDepth": create_depth_message(raw.header, png)}


@given(arrays(np.uint8, array_shapes(min_dims=2, max_dims=2, max_side=9)), st.data())
def test_every_filter_decodes_as_in_opencv_for_any_row_split(values, data):
    height, width = values.shape
    filter_types = data.draw(arrays(np.uint8, (height, 1), elements=st.integers(0, 4)))
    scanlines = np.hstack([filter_types, values, values[::-1] * np.uint8(37)])
    png = np.frombuffer(create_png(width, height, zlib.compress(scanlines.tobytes())), np.uint8)
    assert is_gray_16_png(png)
    reader = PngRowReader(png)
    split = data.draw(st.integers(0, height))
    rows = [reader.read_rows(count) for count in (split, height - split) if count]
    np.testing.assert_array_equal(np.vstack(rows), cv2.imdecode(png, cv2.IMREAD_UNCHANGED))


def test_every_truncation_and_altered_byte_is_rejected_before_decoding():
    png = np.frombuffer(encode_image(".png", FRAMES[0].depth[::40, ::40]), np.uint8)
    for index in range(len(png)):
        altered = png.copy()
        altered[index] ^= 4
        for data in filter(is_gray_16_png, (altered, png[:index])):
            with pytest.raises(InputError):
                PngRowReader(data)


def test_rows_far_below_the_samples_are_not_decoded():
    depth = FRAMES[0].depth + np.uint16(1)
    message = create_depth_message(create_header(1, ""), encode_image(".png", depth))
    image = DeferredImage(message, 0, pytest.fail)
    source = image.create_source(image.pixels, depth.shape)
    assert not image.pixels.any()
    assert source.sample(np.array([[5.0, 50.0]])) == pytest.approx(depth[50, 5] / 1000)
    assert not image.pixels[100:].any()


@pytest.mark.parametrize(
    ("create_messages", "depth_unit"),
    [
        (create_millimeter_messages, 0),
        (create_millimeter_messages, 0.002),
        (create_inverse_depth_messages, 0),
        (create_unregistered_messages, 0),
    ],
)
def test_deferred_samples_equal_eager_samples(tmp_path, create_messages, depth_unit):
    bag = write_frames_to_bag(tmp_path / "bag", create_messages, FRAMES[:1])
    options = SourceOptions(assembler=AssemblerConfig(depth_unit=depth_unit))
    sources = []
    for defer_depth in (False, True):
        with open_source(bag, replace(options, defer_depth=defer_depth)) as source:
            sources.append(get_depth_source(next(source.frames)).rescale(1.5))
    assert type(sources[0]) is not type(sources[1])
    for y in (np.nan, -3, *np.arange(0, 480, 7.3), 479.4, np.inf):
        pixels = np.array([[200.0, y], [np.nan, np.nan], [440, y]])
        expected, actual = (source.sample(pixels) for source in sources)
        np.testing.assert_array_equal(actual, expected)
        assert not 200 < y < 280 or np.isfinite(expected).any()


@pytest.mark.parametrize(
    "deflated", [zlib.compress(bytes(99)), zlib.compress(b"\7" * 641 * 240), b"x\x9c\xff\xff"]
)
def test_invalid_stream_with_valid_crcs_is_reported(tmp_path, caplog, deflated):
    def create_messages(frame):
        png = create_png(320, 240, deflated)
        return create_registered_messages(
            frame, PNG_TOPICS, depth=lambda header, _: create_depth_message(header, png)
        )

    bag = write_frames_to_bag(tmp_path / "bag", create_messages, FRAMES)
    with open_source(bag, SourceOptions(defer_depth=True)) as source:
        assert np.isnan(next(source.frames).depth.sample(np.array([[9.0, 9.0]]))).all()
        assert "compressedDepth is bad: the image data is corrupt" in caplog.text
        assert "compressedDepth is bad" in next(source.frames).depth_error
