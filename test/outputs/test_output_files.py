"""The command's outputs: video timing, write errors and stop signals."""

import csv
import errno
import itertools
import resource
import signal
import struct
import sys
from contextlib import closing, contextmanager
from pathlib import Path
from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from gaze_ros import InputError
from gaze_ros.cli.main import main
from gaze_ros.evaluation.job_config import Job
from gaze_ros.io.bags.writer import BagWriter
from gaze_ros.io.files import video
from gaze_ros.io.files.video import VideoReader, read_packet_stamps, write_video
from gaze_ros.io.files.video_writer import VIDEO_CODECS
from gaze_ros.io.sources import file_sources
from gaze_ros.io.sources.dispatch import open_source
from gaze_ros.outputs.overlay_writer import open_overlay_writer
from gaze_ros.recording import session
from support.demo_recording import load_demo_frames
from support.mock_window import MockWindow

STOP_SIGNALS = [signal.SIGINT, signal.SIGTERM, signal.SIGHUP]
FACE_IMAGE = load_demo_frames()[5].image


@pytest.fixture(autouse=True)
def use_temporary_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def read_directory():
    return {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}


def create_numbered_image(index):
    return np.full((48, 64, 3), 20 + 10 * index, np.uint8)


def read_numbered_video(name):
    """Return (time in seconds, index of create_numbered_image) for each frame."""
    with closing(VideoReader(Path(name))) as reader:
        return [(stamp / 1e9, round((image.mean() - 17) / 10)) for stamp, image in reader]


def write_variable_rate_video(path, durations):
    """Write an MP4 whose frames last `durations` periods of 1/30 s, by rewriting its stts box."""
    with write_video(path, 30) as append:
        for index in range(len(durations)):
            append(create_numbered_image(index))
    data = bytearray(path.read_bytes())
    data[data.rindex(b"edts") : data.rindex(b"edts") + 4] = b"free"
    offset = data.rindex(b"stts") - 4
    (period,) = struct.unpack_from(">I", data, offset + 20)
    entries = b"".join(struct.pack(">II", 1, period * duration) for duration in durations)
    for box in (b"moov", b"trak", b"mdia", b"minf", b"stbl", b"stts"):
        start = data.rindex(box) - 4
        (size,) = struct.unpack_from(">I", data, start)
        struct.pack_into(">I", data, start, size + len(entries) - 8)
    struct.pack_into(">I", data, data.rindex(b"mdhd") + 20, period * sum(durations))
    data[offset + 12 : offset + 24] = struct.pack(">I", len(durations)) + entries
    path.write_bytes(data)


def test_annotated_video_keeps_variable_rate_timing():
    durations = [1] * 8 + [6] * 8 + [1] * 4
    write_variable_rate_video(Path("in.mp4"), durations)
    expected_times = np.cumsum([0, *durations[:-1]]) / 30
    with (
        open_source("in.mp4") as source,
        open_overlay_writer(Path("out.mp4"), source) as write_frame,
    ):
        for frame in source.frames:
            write_frame(frame, [])
    first_times = {index: time for time, index in reversed(read_numbered_video("out.mp4"))}
    with closing(VideoReader(Path("out.mp4"))) as reader:
        for index, time in first_times.items():
            assert time == pytest.approx(expected_times[index], abs=1 / reader.frame_rate)
    assert max(first_times) >= 16
    if any(read_packet_stamps(Path("in.mp4"))):
        assert len(first_times) == len(durations)


@pytest.mark.parametrize(
    ("times_s", "expected_indices"),
    [
        ([0, 0.14, 0.16, 0.34, 0.36], [0, 1, 2, 3, 4]),
        ([5, 5.1, 5.4], [0, 1, 1, 1, 2]),
        ([0, 0.01, 0.1], [0, 2]),
        ([7, 7, 1, 1e9], [0, 1, 2, 3]),
    ],
    ids=["jitter", "gap", "burst", "clock_jumps"],
)
def test_video_frames_are_resampled_by_stamp(times_s, expected_indices):
    with write_video(Path("out.avi"), 10) as append:
        for index, time_s in enumerate(times_s):
            append(create_numbered_image(index), round(time_s * 1e9))
    assert [index for _, index in read_numbered_video("out.avi")] == expected_indices


@contextmanager
def limit_file_size(size_bytes):
    """Make writes beyond `size_bytes` fail, as on a full disk. Python ignores SIGXFSZ."""
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size_bytes, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


def write_noise_video(path):
    with write_video(path, 30) as append:
        for image in np.random.default_rng(0).integers(0, 255, (9, 96, 128, 3), np.uint8):
            append(image)


@pytest.mark.parametrize("suffix", VIDEO_CODECS)
def test_truncated_video_raises_and_keeps_earlier_file(suffix):
    path = Path(f"out{suffix}")
    write_noise_video(path)
    expected_files = read_directory()
    for size_bytes in (0, path.stat().st_size // 2, path.stat().st_size - 1):
        with pytest.raises(InputError, match=f"cannot write {path}"), limit_file_size(size_bytes):
            write_noise_video(path)
        assert read_directory() == expected_files


@pytest.mark.parametrize("suffix", VIDEO_CODECS)
def test_transient_write_error_raises(suffix):
    images = np.random.default_rng(0).integers(0, 255, (8, 480, 640, 3), np.uint8)
    with pytest.raises(InputError, match="frames were stored"):  # noqa: SIM117
        with write_video(Path(f"out{suffix}"), 30) as append:
            append(images[0])
            with limit_file_size(1000):
                for image in images[1:]:
                    append(image)
    assert not read_directory()


@pytest.mark.parametrize(
    ("arguments", "size_bytes"),
    [
        ("--csv old.csv", 100),
        ("--csv old.csv -o old.mp4", 3000),
        ("--csv old.csv -o old.png", 3000),
        ("--csv old.csv -o images", 3000),
        ("--csv old.csv --bag bag", 3000),
    ],
)
def test_write_error_exits_1_and_keeps_all_earlier_files(arguments, size_bytes, capsys):
    cv2.imwrite("in.png", FACE_IMAGE)
    assert main(["run", "in.png", "--csv", "old.csv"]) == 0
    for name in ("old.csv", "old.mp4", "old.png"):
        Path(name).write_text("earlier")
    expected_files = read_directory()
    with limit_file_size(size_bytes):
        exit_status = main(["run", "in.png", *arguments.split()])
    assert exit_status == 1
    assert f"cannot write {arguments.split()[-1]}: File too large" in capsys.readouterr().err
    assert read_directory() == expected_files


def test_write_error_on_stdout_exits_1(monkeypatch, capsys):
    class FullDiskStream:
        isatty = bool
        write = len

        def flush(self):
            raise OSError(errno.ENOSPC, "No space left on device")

    cv2.imwrite("in.png", FACE_IMAGE)
    monkeypatch.setattr(sys, "stdout", FullDiskStream())
    assert main(["run", "in.png"]) == 1
    assert "No space left on device" in capsys.readouterr().err
    assert sys.stdout is None


@pytest.fixture
def set_signal_handler():
    """Install failing handlers, so that an unhandled signal does not end pytest."""
    handlers = {
        number: signal.signal(number, lambda *_: pytest.fail("unhandled signal"))
        for number in STOP_SIGNALS
    }
    yield signal.signal
    for number, handler in handlers.items():
        signal.signal(number, handler)


@pytest.fixture
def mock_capture(monkeypatch, set_signal_handler):
    """Return a function that makes every video source send a signal after `frame_count` frames."""

    def install_reader(signal_number, frame_count):
        class MockVideoReader:
            frame_count = None
            frame_rate = 10

            def __init__(self, source):
                self.is_live = isinstance(source, int)

            def close(self):
                pass

            def __iter__(self):
                for index in range(frame_count + 3):
                    if index == frame_count:
                        signal.raise_signal(signal_number)
                    yield (index + 1) * 10**8, FACE_IMAGE

        monkeypatch.setattr(file_sources, "VideoReader", MockVideoReader)

    return install_reader


def count_csv_frames(name):
    return len({row["stamp"] for row in csv.DictReader(Path(name).read_text().splitlines())})


@pytest.mark.parametrize("signal_number", STOP_SIGNALS)
def test_signal_completes_webcam_outputs(mock_capture, monkeypatch, signal_number):
    def repeat_signal_while_closing(path):
        signal.raise_signal(signal_number)
        return read_packet_stamps(path)

    mock_capture(signal_number, 3)
    monkeypatch.setattr(video, "read_packet_stamps", repeat_signal_while_closing)
    assert main(["run", "0", "--csv", "out.csv", "-o", "out.mp4", "--bag", "bag"]) == 0
    assert sorted(path.name for path in Path().iterdir()) == ["bag", "out.csv", "out.mp4"]
    assert count_csv_frames("out.csv") == len(read_packet_stamps(Path("out.mp4"))) == 3


@pytest.mark.parametrize(("source", "frame_count"), [("in.mp4", 2), ("0", 0)])
def test_sigterm_without_complete_result_keeps_earlier_file(mock_capture, source, frame_count):
    Path("in.mp4").touch()
    Path("out.csv").write_text("earlier")
    expected_files = read_directory()
    mock_capture(signal.SIGTERM, frame_count)
    assert main(["run", source, "--csv", "out.csv"]) == 130
    assert read_directory() == expected_files


def test_sighup_stays_ignored_under_nohup(mock_capture, set_signal_handler):
    set_signal_handler(signal.SIGHUP, signal.SIG_IGN)
    mock_capture(signal.SIGHUP, 1)
    assert main(["run", "0", "--csv", "out.csv"]) == 0
    assert count_csv_frames("out.csv") == 4


@pytest.mark.parametrize("signal_number", STOP_SIGNALS)
def test_signal_during_write_completes_recording(mock_capture, monkeypatch, signal_number):
    write_message = BagWriter.write

    def send_signal_and_write(writer, topic, message, time_ns):
        if time_ns == 7 * 10**8:
            signal.raise_signal(signal_number)
        write_message(writer, topic, message, time_ns)

    mock_capture(signal_number, 20)
    monkeypatch.setattr(BagWriter, "write", send_signal_and_write)
    monkeypatch.setattr(session, "TargetWindow", MockWindow)
    monkeypatch.setattr(session, "time", SimpleNamespace(monotonic=itertools.count().__next__))
    assert main(["record", "bag", "--screen", "400", "300", "--camera-at", "0", "20", "0"]) == 0
    assert len(Job(Path("bag")).read_ground_truth().rows) == 7
