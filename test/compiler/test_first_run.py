"""Parallel compilation and its progress messages."""

import functools
import itertools
import os
from types import SimpleNamespace

import pytest

from gaze_ros.compiler import progress, workers


@pytest.mark.parametrize(("core_count", "expected"), [(1, []), (2, ["a", "b"]), (8, ["a", "b"])])
def test_worker_tasks_run_only_with_a_spare_core(core_count, expected, monkeypatch, tmp_path):
    monkeypatch.setattr(workers, "_count_cores", lambda: core_count)
    local_task, *tasks = (functools.partial(os.mkdir, tmp_path / name) for name in "zab")
    workers.compile_in_parallel(local_task, tasks)
    assert sorted(path.name for path in tmp_path.iterdir()) == [*expected, "z"]


@pytest.mark.parametrize("executable", [workers.sys.executable, "/missing/python", ""])
def test_failing_worker_does_not_stop_the_local_task(executable, monkeypatch, tmp_path, capfd):
    monkeypatch.setattr(workers, "_count_cores", lambda: 2)
    monkeypatch.setattr(workers.sys, "executable", executable)
    local_task = functools.partial(os.mkdir, tmp_path / "local")
    workers.compile_in_parallel(local_task, [functools.partial(int, "invalid")])
    assert (tmp_path / "local").is_dir() and capfd.readouterr().err == ""


def test_progress_is_logged_at_intervals(monkeypatch, caplog):
    monkeypatch.setattr(progress, "time", SimpleNamespace(monotonic=itertools.count().__next__))
    compilation = progress.CompilationProgress()
    for _ in range(8):
        with compilation.measure_kernel():
            pass
    assert [record.args for record in caplog.records] == [(1, 1), (4, 4), (7, 7)]
