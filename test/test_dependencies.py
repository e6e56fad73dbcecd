"""Dependencies that are outdated or missing, and read-only installs."""

import os
import shutil
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import cv2
import numpy as np
import pytest

import gaze_ros
from gaze_ros.errors import InputError
from gaze_ros.vision.detection import detectors, haar
from gaze_ros.vision.detection.detection import DetectionMode

PACKAGE = Path(gaze_ros.__file__).parent
KERNEL_SOURCE = """
from gaze_ros.jit import kernel

@kernel
def increment(value):
    return value + 1
"""
CALL_KERNEL = """
from gaze_ros.vision.example import increment
print(increment({argument}), sum(increment.stats.cache_hits.values()))
"""
# Permission bits do not restrict root, so the write is rejected here, as on a read-only mount.
REJECT_WRITES = """
import errno, os, sys

def reject_writes(event, args):
    if event == "os.mkdir" or (event == "open" and args[2] & (os.O_WRONLY | os.O_RDWR)):
        raise OSError(errno.EROFS, "Read-only file system")

sys.addaudithook(reject_writes)
"""


def run_python(code, directory):
    environment = {key: value for key, value in os.environ.items() if "NUMBA_" not in key}
    environment["XDG_CACHE_HOME"] = str(directory / "cache")
    command = [sys.executable, "-c", code]
    return subprocess.run(command, cwd=directory, env=environment, capture_output=True, text=True)


@pytest.fixture
def install_directory(tmp_path):
    """A package with the real jit.py and one small kernel."""
    (tmp_path / "gaze_ros/vision").mkdir(parents=True)
    (tmp_path / "gaze_ros/__init__.py").touch()
    for name in ("jit.py", "source_checksum.py"):
        shutil.copy(PACKAGE / name, tmp_path / "gaze_ros")
    shutil.copytree(PACKAGE / "compiler", tmp_path / "gaze_ros/compiler")
    (tmp_path / "gaze_ros/vision/example.py").write_text(KERNEL_SOURCE)
    return tmp_path


@pytest.mark.parametrize("prelude", ["", "import coverage"])
def test_numba_imports_with_old_coverage(install_directory, prelude):
    """Like coverage before 7.6.1, the mock lacks the `types.Tracer` that numba subclasses."""
    (install_directory / "coverage.py").write_text("__version__ = '6.2'")
    code = f"{prelude}\nimport gaze_ros.jit, coverage; print(coverage.__version__)"
    process = run_python(code, install_directory)
    assert process.stdout == "6.2\n", process.stderr


def test_encoder_layers_import_with_old_coverage(tmp_path):
    (tmp_path / "coverage.py").write_text("__version__ = '6.2'")
    code = f"import sys; sys.path[:0] = {[str(tmp_path), str(PACKAGE.parent)]}\n"
    process = run_python(code + "import gaze_ros.vision.regression.layers", tmp_path)
    assert process.returncode == 0, process.stderr


def test_missing_numba_names_the_install_command(install_directory):
    code = "import sys; sys.modules['numba'] = None; import gaze_ros.jit"
    assert "pip install 'numba>=" in run_python(code, install_directory).stderr.splitlines()[-1]


def test_read_only_install_loads_its_cache_and_compiles_the_rest(install_directory):
    cached_call, uncached_call = (CALL_KERNEL.format(argument=value) for value in (1, 0.5))
    assert run_python(cached_call, install_directory).stdout == "2 0\n"
    process = run_python(REJECT_WRITES + cached_call + uncached_call, install_directory)
    assert process.stdout == "2 1\n1.5 1\n", process.stderr
    assert process.stderr.count("NUMBA_CACHE_DIR") == 1


@pytest.mark.parametrize("arguments", [["synth", "out"], ["paper", "--out", "out"]])
def test_command_without_scipy_names_it(arguments, tmp_path):
    code = (
        f"import sys; sys.modules['scipy'] = None; sys.path.insert(0, {str(PACKAGE.parent)!r})\n"
        f"from gaze_ros.cli.main import main; sys.exit(main({arguments}))"
    )
    process = run_python(code, tmp_path)
    assert process.returncode == 1, process.stderr
    assert "needs SciPy: pip install scipy" in process.stderr and "Traceback" not in process.stderr


def test_haar_file_is_found_under_an_install_prefix_or_reported(monkeypatch, tmp_path):
    cascade_paths = [
        haar.find_cascade_file(name) for name in (haar.FRONTAL_FILE, haar.PROFILE_FILE)
    ]
    monkeypatch.setattr(cv2, "data", SimpleNamespace(haarcascades=str(tmp_path)), raising=False)
    monkeypatch.setattr(haar, "_INSTALL_PREFIXES", [tmp_path])
    with pytest.raises(InputError, match="gaze-ros fetch.*apt install opencv-data"):
        detectors.create_detector("haar")
    (tmp_path / "share/opencv4/haarcascades").mkdir(parents=True)
    for cascade_path in cascade_paths:
        shutil.copy(cascade_path, tmp_path / "share/opencv4/haarcascades")
    blank_image = np.zeros((64, 64), np.uint8)
    assert len(detectors.create_detector("haar").detect(blank_image, DetectionMode.FULL)) == 0


def test_opencv_without_cascade_classifier_names_the_contrib_package(monkeypatch):
    monkeypatch.delattr(cv2, "CascadeClassifier")
    with pytest.raises(InputError, match="opencv-contrib-python-headless"):
        detectors.create_detector("haar")
