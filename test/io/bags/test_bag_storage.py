"""Storage formats, compression, split bags and the recovery of damaged bags."""

import errno
import shutil
import struct
import tracemalloc
from contextlib import suppress

import numpy as np
import pytest
from rosbags import rosbag2

from gaze_ros import InputError
from gaze_ros.io.bags.reader import is_bag, open_bag
from gaze_ros.io.sources.dispatch import open_source
from support.bag_files import (
    NOISE_FRAMES,
    assert_all_frames,
    assert_images_match,
    generate_noise_frames,
    list_records,
    read_frames,
    write_frames_to_bag,
    write_records,
    write_storage,
)
from support.driver_formats import (
    create_registered_messages,
)

ROS2_STORAGE_FORMATS = ["mcap", "mcap+STORAGE", "mcap+FILE", "db3", "db3+MESSAGE", "db3+FILE"]
STORAGE_FORMATS = [*ROS2_STORAGE_FORMATS, "bag", "bag+LZ4", "bag+BZ2"]


@pytest.mark.parametrize("storage_format", STORAGE_FORMATS)
def test_storage_format_is_read_losslessly(tmp_path, storage_format, caplog):
    recorded_frames = list(generate_noise_frames(5))
    frames = read_frames(write_storage(tmp_path, storage_format, recorded_frames)[0])
    assert_images_match(frames, recorded_frames)
    np.testing.assert_array_equal(
        [frame.depth for frame in frames], [recorded.depth for recorded in recorded_frames]
    )
    assert "WARNING" not in caplog.text


@pytest.mark.parametrize("storage_format", STORAGE_FORMATS)
def test_truncated_bag_yields_readable_frames(tmp_path, storage_format, caplog):
    recorded_frames = list(generate_noise_frames(40, (120, 160)))
    path, file = write_storage(tmp_path, storage_format, recorded_frames)
    file.write_bytes(file.read_bytes()[: file.stat().st_size * 3 // 4])
    frames = read_frames(path)
    assert 20 <= len(frames) <= 31
    assert_images_match(frames, recorded_frames)
    assert "recording" in caplog.text and "is incomplete" in caplog.text


@pytest.mark.parametrize("storage_format", ROS2_STORAGE_FORMATS)
def test_bag_without_metadata_yields_all_frames(tmp_path, storage_format, caplog):
    path, _ = write_storage(tmp_path, storage_format, generate_noise_frames(5))
    (path / "metadata.yaml").unlink()
    assert len(read_frames(path)) == 5
    assert "no metadata.yaml" in caplog.text


def test_corrupt_chunk_preserves_other_chunks(tmp_path, caplog):
    recorded_frames = list(generate_noise_frames(60, (120, 160)))
    path, file = write_storage(tmp_path, "mcap+STORAGE", recorded_frames)
    data = bytearray(file.read_bytes())
    data[data.index(b"\x28\xb5\x2f\xfd", len(data) // 3)] = 0
    file.write_bytes(data)
    frames = read_frames(path)
    assert_images_match(frames, recorded_frames)
    assert 40 <= len(frames) < 60 and frames[-1].stamp_ns == recorded_frames[-1].stamp_ns
    assert caplog.text.count("is damaged") == 1


@pytest.mark.parametrize("storage_format", ["mcap", "mcap+STORAGE", "db3", "bag", "bag+LZ4"])
def test_mutated_bag_is_read_or_raises_input_error(tmp_path, storage_format):
    _, file = write_storage(tmp_path, storage_format, generate_noise_frames(3, (4, 4)))
    original_data = np.fromfile(file, np.uint8)
    rng = np.random.default_rng(0)
    readable_count = 0
    for _ in range(80):
        data = original_data.copy()
        data[rng.integers(0, len(data), 6)] = rng.choice([0, 127, 255], 6)
        data[: len(data) if rng.random() < 0.5 else rng.integers(len(data))].tofile(file)
        with suppress(InputError):
            readable_count += bool(read_frames(file))
    assert readable_count > 5


def test_oversized_mcap_chunk_raises(tmp_path):
    _, file = write_storage(tmp_path, "mcap+STORAGE", generate_noise_frames(2))
    with rosbag2.Reader(file) as reader:
        size = reader.storage.chunks[0].uncompressed_size
    file.write_bytes(file.read_bytes().replace(struct.pack("<Q", size), struct.pack("<Q", 2**40)))
    with pytest.raises(InputError, match="the limit is"):
        read_frames(file)


def test_oversized_ros1_chunk_raises(tmp_path):
    _, file = write_storage(tmp_path, "bag+LZ4", generate_noise_frames(2))
    before, field, after = file.read_bytes().partition(b"size=")
    file.write_bytes(before + field + struct.pack("<I", 2**31) + after[4:])
    with pytest.raises(InputError, match="the limit is"):
        read_frames(file)


def test_file_with_compressed_copy_is_read_once(tmp_path):
    path, compressed_file = write_storage(tmp_path, "mcap+FILE", generate_noise_frames(5))
    _, uncompressed_file = write_storage(tmp_path / "plain", "mcap", generate_noise_frames(5))
    uncompressed_file.rename(compressed_file.with_suffix(""))
    (path / "metadata.yaml").unlink()
    with open_bag(path) as bag:
        assert set(bag.counts.values()) == {5}


@pytest.mark.parametrize("name", ["x.bag", "x.mcap", "x.db3"])
def test_invalid_bag_error_names_file(tmp_path, name):
    (tmp_path / name).write_text("hello")
    with pytest.raises(InputError, match=f"{name} is not a readable bag"):
        read_frames(tmp_path / name)


@pytest.mark.parametrize("storage_format", ["mcap", "db3"])
def test_path_with_uri_characters_is_read(tmp_path, storage_format):
    path = shutil.move(
        write_storage(tmp_path, storage_format, generate_noise_frames(2))[0],
        tmp_path / "run #2 50%25 é?",
    )
    assert len(read_frames(path)) == 2


def test_peak_memory_is_independent_of_bag_length(tmp_path):
    peaks = []
    for count in (30, 300):
        path = write_frames_to_bag(
            tmp_path / str(count),
            create_registered_messages,
            generate_noise_frames(count, (120, 160)),
        )
        tracemalloc.start()
        with open_source(path) as source:
            assert sum(1 for _ in source.frames) == count
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.3 * peaks[0]


@pytest.mark.parametrize("storage", ["mcap+FILE", "db3+FILE", "mcap+MESSAGE", "db3+MESSAGE"])
def test_single_compressed_file_is_read(tmp_path, storage, caplog):
    _, file = write_storage(tmp_path, storage, NOISE_FRAMES)
    assert_all_frames(read_frames(file.rename(tmp_path / file.name)))
    assert "WARNING" not in caplog.text


def test_truncated_compressed_file_yields_first_frames(tmp_path, caplog):
    _, file = write_storage(tmp_path, "mcap+FILE", generate_noise_frames(20, (120, 160)))
    file.write_bytes(file.read_bytes()[: file.stat().st_size // 2])
    assert 6 <= len(read_frames(file)) <= 10
    assert f"{file} is incomplete" in caplog.text


def test_split_ros1_bags_are_read_in_time_order(tmp_path, caplog):
    for name, start in (("c_0", 0), ("a_1", 2), ("b_2", 4), ("b_2.orig", 4)):
        write_records(tmp_path / f"{name}.bag", list_records(NOISE_FRAMES[start : start + 2]))
    (tmp_path / "d_3.bag.active").touch()
    assert_all_frames(read_frames(tmp_path))
    assert "d_3.bag.active is not a readable bag" in caplog.text


def test_simultaneous_ros1_bags_are_merged(tmp_path):
    recorded_frames = list(generate_noise_frames(20))
    for name in ("rgb", "depth"):
        records = [item for item in list_records(recorded_frames) if name in item[0]]
        write_records(tmp_path / f"{name}.bag", records)
    assert_all_frames(read_frames(tmp_path), recorded_frames)


def test_image_directory_containing_bag_is_not_a_bag(tmp_path):
    for name in ("source.bag", "0.png", "1.png"):
        (tmp_path / name).touch()
    assert not is_bag(tmp_path)


@pytest.mark.parametrize("method", ["open", "messages"])
@pytest.mark.parametrize("error", [OSError(errno.ENOSPC, "disk full"), NameError()])
def test_other_failures_are_not_reported_as_damage(tmp_path, monkeypatch, caplog, method, error):
    def raise_error(*_):
        raise error

    path, _ = write_storage(tmp_path, "mcap", NOISE_FRAMES)
    monkeypatch.setattr(rosbag2.Reader, method, raise_error)
    with pytest.raises(type(error)):
        read_frames(path)
    assert "WARNING" not in caplog.text
