"""Image files as input: formats and EXIF focal length."""

import math
import struct

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from gaze_ros import Camera, InputError
from gaze_ros.io.files.exif import read_exif_camera
from gaze_ros.io.sources.assembler import AssemblerConfig
from gaze_ros.io.sources.dispatch import SourceOptions, open_source

ORIENTATION = 0x0112
PHONE_TAGS = {0xA405: 13, 0xA002: 4000, 0xA003: 3000}
FOCAL_PX = 13 / math.hypot(36, 24) * 200
"""The focal length of PHONE_TAGS at 160x120, whose diagonal is 200 pixels."""
# A 6.5 mm lens on a sensor with half the diagonal of 35 mm film.
FOCAL_PLANE_TAGS = {0x920A: 6.5, 0xA20E: 2311.3, 0xA210: 3, 0xA002: 4000, 0xA003: 3000}


def encode_exif(tags, orientation=1):
    """Encode `tags` in the Exif sub-IFD, which Pillow 9 cannot write. Floats become rationals."""
    root = struct.pack("<HHHIIHHIII", 2, ORIENTATION, 3, 1, orientation, 0x8769, 4, 1, 38, 0)
    entries = b""
    rationals = b""
    for tag, value in sorted(tags.items()):
        if isinstance(value, float):
            entries += struct.pack("<HHII", tag, 5, 1, 44 + 12 * len(tags) + len(rationals))
            rationals += struct.pack("<II", round(value * 1000), 1000 if value else 0)
        else:
            entries += struct.pack("<HHII", tag, 3, 1, value)
    sub_ifd = struct.pack("<H", len(tags)) + entries + bytes(4) + rationals
    return b"Exif\0\0II*\0\x08\0\0\0" + root + sub_ifd


def read_frames(path, **options):
    with open_source(path, SourceOptions(**options)) as source:
        return list(source.frames)


def skip_without_encoder(suffix):
    Image.init()
    if suffix not in Image.registered_extensions():
        pytest.skip(f"this Pillow has no {suffix} plugin")


@pytest.mark.parametrize("tags", [PHONE_TAGS, FOCAL_PLANE_TAGS], ids=["35mm", "focal_plane"])
@pytest.mark.parametrize(
    ("size", "orientation", "expected_scale"),
    [
        ((160, 120), 1, 1),
        ((160, 120), 6, 1),
        ((120, 160), 1, 1),
        ((80, 60), 8, 0.5),
        ((120, 120), 1, 1),
    ],
    ids=["landscape", "rotation_tag", "rotated_pixels", "resized", "square_crop"],
)
def test_exif_sets_focal_length(tmp_path, tags, size, orientation, expected_scale):
    Image.new("RGB", size).save(tmp_path / "a.jpg", exif=encode_exif(tags, orientation))
    for path in (tmp_path / "a.jpg", tmp_path):
        (frame,) = read_frames(path)
        height, width = frame.image.shape[:2]
        assert frame.camera.fx == frame.camera.fy == pytest.approx(FOCAL_PX * expected_scale, 1e-3)
        assert (frame.camera.cx, frame.camera.cy) == ((width - 1) / 2, (height - 1) / 2)
        assert not frame.calibrated


@pytest.mark.parametrize("suffix", [".png", ".webp", ".avif"])
def test_exif_is_read_from_other_formats(tmp_path, suffix):
    skip_without_encoder(suffix)
    Image.new("RGB", (160, 120)).save(tmp_path / f"a{suffix}", exif=encode_exif({0xA405: 13}))
    assert read_frames(tmp_path)[0].camera.fx == pytest.approx(FOCAL_PX)


@pytest.mark.parametrize(
    "tags",
    [{}, {0xA405: 0}, {0xA405: 0.0}, {0x920A: 4.2}, {**FOCAL_PLANE_TAGS, 0xA002: 160, 0xA003: 120}],
    ids=["absent", "unknown", "zero_denominator", "no_sensor_size", "stale_resolution"],
)
def test_unusable_exif_gives_default_camera(tmp_path, tags):
    Image.new("RGB", (160, 120)).save(tmp_path / "a.jpg", exif=encode_exif(tags))
    assert read_frames(tmp_path)[0].camera == Camera.guess(160, 120)


@given(st.integers(6, 120), st.integers(0, 255))
def test_corrupt_exif_does_not_raise(tmp_path, offset, byte):
    exif = bytearray(encode_exif(FOCAL_PLANE_TAGS))
    exif[offset] = byte
    Image.new("RGB", (16, 12)).save(tmp_path / "a.jpg", exif=bytes(exif))
    camera = read_exif_camera(tmp_path / "a.jpg", 16, 12)
    assert camera is None or camera.fx > 0


def test_calibration_overrides_exif(tmp_path):
    Image.new("RGB", (160, 120)).save(tmp_path / "a.jpg", exif=encode_exif(PHONE_TAGS))
    camera = Camera(150, 150, 80, 60)
    assert read_frames(tmp_path, camera=camera)[0].camera == camera


@pytest.mark.parametrize("suffix", [".jfif", ".jpe", ".avif", ".jp2", ".pnm"])
def test_directory_reads_format(tmp_path, suffix):
    skip_without_encoder(suffix)
    Image.new("RGB", (64, 48), (200, 100, 20)).save(tmp_path / f"a{suffix}")
    (frame,) = read_frames(tmp_path)
    np.testing.assert_allclose(frame.image, np.full((48, 64, 3), (20, 100, 200)), atol=4)


def test_avif_is_rotated_upright(tmp_path):
    skip_without_encoder(".avif")
    image = Image.new("RGB", (64, 48))
    image.paste("white", (0, 0, 16, 48))
    image.save(tmp_path / "a.avif", exif=encode_exif({}, orientation=6))
    (frame,) = read_frames(tmp_path)
    assert frame.image.shape == (64, 48, 3) and frame.image[:12].min() > 200


def test_directory_names_every_skipped_image(tmp_path, caplog):
    Image.new("RGB", (64, 48)).save(tmp_path / "a.png")
    skipped_names = ["b.HEIC", "c.heic", "d.avif", "e.exr", "no_suffix"]
    for name in [*skipped_names, "labels.csv", ".hidden"]:
        (tmp_path / name).write_bytes(b"\0\0\0\x18ftypheic")
    assert [frame.name for frame in read_frames(tmp_path)] == ["a.png"]
    assert all(name in caplog.text for name in skipped_names)
    assert "labels.csv" not in caplog.text and ".hidden" not in caplog.text
    with pytest.raises(InputError, match="b.HEIC: .* convert it to JPEG or PNG"):
        read_frames(tmp_path / "b.HEIC")


@pytest.mark.parametrize("bit_depth", [10, 12, 16])
def test_16_bit_file_is_scaled_by_its_significant_bits(tmp_path, bit_depth):
    expected = np.tile(np.arange(256), (48, 1))
    cv2.imwrite(str(tmp_path / "a.png"), (expected << (bit_depth - 8)).astype(np.uint16))
    for path in (tmp_path / "a.png", tmp_path):
        np.testing.assert_allclose(read_frames(path)[0].image[..., 0], expected, atol=1)


def test_depth_unit_scales_depth_file(tmp_path):
    cv2.imwrite(str(tmp_path / "color.png"), np.zeros((48, 64, 3), np.uint8))
    cv2.imwrite(str(tmp_path / "depth.png"), np.full((48, 64), 4000, np.uint16))
    options = {"depth": str(tmp_path / "depth.png"), "assembler": AssemblerConfig(depth_unit=25e-5)}
    (frame,) = read_frames(tmp_path / "color.png", **options)
    np.testing.assert_allclose(frame.depth, 1000 if frame.depth.dtype == np.uint16 else 1)
