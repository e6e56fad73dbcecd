"""Compilation on several cores. numba holds a global lock, so this takes processes."""

from __future__ import annotations

import contextlib
import logging
import os
import pickle
import subprocess
import sys
from collections.abc import Callable, Sequence
from typing import Any

_WORKER_CODE = """
import sys
sys.path[:] = sys.argv[1:]
import pickle
for task in pickle.load(sys.stdin.buffer):
    task()
"""
_TIMEOUT_S = 300.0
_PROGRESS_INTERVAL_S = 3.0

_logger = logging.getLogger(__name__)


def needs_compilation(kernel: Any) -> bool:
    """Return whether `kernel` is neither loaded nor in its disk cache, and could be saved there."""
    return not kernel.signatures and kernel._cache.is_writable and kernel._cache.is_empty()


def compile_in_parallel(
    local_task: Callable[[], object], worker_tasks: Sequence[Callable[[], object]]
) -> None:
    """Run `local_task` here, while other processes fill the disk cache by running `worker_tasks`.

    `worker_tasks` are picklable. They are skipped without a second core, and their failures are
    ignored: whichever kernel is missing from the cache is compiled at its first call.
    """
    worker_count = min(_count_cores() - 1, len(worker_tasks))
    workers = []
    try:
        for index in range(worker_count if sys.executable else 0):
            workers += _start_worker(worker_tasks[index::worker_count])
        local_task()
        for worker in workers:
            _wait_for_worker(worker)
    finally:
        for worker in workers:
            worker.kill()
            worker.wait()


def _count_cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def _start_worker(tasks: Sequence[Callable[[], object]]) -> list[subprocess.Popen[bytes]]:
    """Return the new process, or an empty list if it cannot start."""
    # `multiprocessing` would import the caller's main module again.
    command = [sys.executable, "-c", _WORKER_CODE, *map(str, sys.path)]
    try:
        worker = subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.DEVNULL)
    except OSError:
        return []
    assert worker.stdin
    with contextlib.suppress(BrokenPipeError), worker.stdin:
        worker.stdin.write(pickle.dumps(list(tasks)))
    return [worker]


def _wait_for_worker(worker: subprocess.Popen[bytes]) -> None:
    for _ in range(round(_TIMEOUT_S / _PROGRESS_INTERVAL_S)):
        try:
            worker.wait(_PROGRESS_INTERVAL_S)
            return
        except subprocess.TimeoutExpired:
            _logger.warning("compiling kernels for this CPU: waiting for the last ones")
