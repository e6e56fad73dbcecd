import pytest


@pytest.fixture(autouse=True)
def isolate_profiles(tmp_path, monkeypatch):
    monkeypatch.setenv("GAZE_ROS_PROFILES", str(tmp_path / "profiles"))
