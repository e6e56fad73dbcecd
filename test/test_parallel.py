"""The process pool, which must work with every joblib from Ubuntu 22.04's 0.17 on."""

import os
import time

import joblib
import pytest

from gaze_ros.errors import InputError
from gaze_ros.parallel import Workers


def test_results_stream_without_joblib_parallel(monkeypatch, tmp_path):
    monkeypatch.delattr(joblib, "Parallel")
    release_path = tmp_path / "release"

    def run_task(index):
        deadline = time.monotonic() + 120
        while index == 0 and not release_path.exists() and time.monotonic() < deadline:
            time.sleep(0.01)
        return index, os.getpid()

    results = Workers(2).map(run_task, [(0,), (1,)])
    first_index, process_id = next(results)
    release_path.touch()
    assert [first_index, *(index for index, _ in results)] == [1, 0]
    assert process_id != os.getpid()


def test_one_job_runs_in_this_process():
    assert list(Workers(1).map(os.getpid, [(), ()])) == [os.getpid()] * 2


def test_task_exception_propagates():
    with pytest.raises(ZeroDivisionError):
        list(Workers(2).map(divmod, [(1, 0), (1, 1)]))


def test_dead_worker_raises_input_error_and_the_pool_recovers():
    with pytest.raises(InputError, match="a worker process died"):
        list(Workers(2).map(os._exit, [(1,), (1,)]))
    assert sorted(Workers(2).map(abs, [(-1,), (-2,)])) == [1, 2]
