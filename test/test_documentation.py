"""The documentation's Python examples run, and its links resolve."""

import re
import shutil
from importlib.util import find_spec

import cv2
import matplotlib
import pytest

from support.demo_recording import load_demo_frames
from support.paths import FIXTURES_DIRECTORY, REPOSITORY_ROOT

PAGES = [*sorted(REPOSITORY_ROOT.glob("*.md")), *sorted(REPOSITORY_ROOT.glob("docs/*.md"))]
EXAMPLES = [
    pytest.param(code, id=f"{page.name}-{index}")
    for page in PAGES
    for index, code in enumerate(re.findall(r"```python\n(.*?)```", page.read_text("utf-8"), re.S))
]


@pytest.fixture
def example_directory(tmp_path, monkeypatch):
    """Change to a directory with the files that the examples name."""
    frames = load_demo_frames()[:12]
    cv2.imwrite(str(tmp_path / "photo.jpg"), frames[0].image)
    writer = cv2.VideoWriter(
        str(tmp_path / "session.mp4"), cv2.VideoWriter_fourcc(*"mp4v"), 15, (640, 480)
    )
    for frame in frames:
        writer.write(frame.image)
    writer.release()
    shutil.copy(REPOSITORY_ROOT / "config/demo_targets.yaml", tmp_path / "targets.yaml")
    shutil.copy(FIXTURES_DIRECTORY / "profile_version_1.yaml", tmp_path / "ann.yaml")
    monkeypatch.setenv("GAZE_ROS_PROFILES", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    matplotlib.use("Agg")


@pytest.mark.parametrize("code", EXAMPLES)
def test_python_example_runs(example_directory, code):
    is_launch_file = "generate_launch_description" in code
    if is_launch_file and not find_spec("launch_ros"):
        pytest.skip("launch and launch_ros are not installed")
    if "analyze_recording" in code:
        pytest.importorskip("pandas")
    namespace = {}
    exec(code, namespace)
    if is_launch_file:
        assert namespace["generate_launch_description"]().entities
    assert namespace.keys() > {"__builtins__"}


def list_anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.M)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_relative_links_resolve(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in list_anchors(target), f"{path}#{anchor}"
