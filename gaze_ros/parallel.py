"""Task execution in local processes with joblib, or on a cluster with Dask."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Executor, as_completed
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from threading import Lock
from typing import Any, TypeVar

from gaze_ros.allocator import retain_free_memory
from gaze_ros.errors import InputError, validate_range

Result = TypeVar("Result")

_CONNECT_TIMEOUT_S = 10
_WORKER_TIMEOUT_S = 60
_IDLE_TIMEOUT_S = 300
_THREAD_COUNT_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")
# A Dask worker has threads, which would share one renderer and Matplotlib's settings.
_TASK_LOCK = Lock()


@dataclass(frozen=True)
class Workers:
    """A selection of worker processes: local, or a Dask cluster's."""

    jobs: int | None = None
    """Processes on this machine; None is one for each core."""
    dask: str | None = None
    """A Dask scheduler's address. Its workers must see the same files at the same paths."""

    def __post_init__(self) -> None:
        if self.jobs is not None:
            validate_range("--jobs", self.jobs, 1, 1024)

    def map(self, function: Callable[..., Result], tasks: Sequence[tuple]) -> Iterator[Result]:
        """Yield `function(*task)` for each of `tasks`, in completion order."""
        # Parallel streams results only from joblib 1.4 on, which Ubuntu 22.04 and 24.04 predate.
        from joblib import cpu_count

        if not tasks:
            return
        process_count = min(self.jobs or cpu_count(), len(tasks))
        if process_count == 1 and not self.dask:
            yield from (_run_task(function, task) for task in tasks)
            return
        context = _open_dask_executor(self.dask) if self.dask else _open_pool(process_count)
        with context as executor:
            # as_completed holds the only reference to each future, so results do not accumulate.
            for future in as_completed(
                executor.submit(partial(_run_task, function, task)) for task in tasks
            ):
                yield future.result()


@contextmanager
def _open_pool(process_count: int) -> Iterator[Executor]:
    """Yield joblib's reusable process pool. An exception in the block kills its processes."""
    from joblib.externals.loky import get_reusable_executor

    thread_limits = {name: os.environ.get(name, "1") for name in _THREAD_COUNT_VARIABLES}
    executor = get_reusable_executor(process_count, timeout=_IDLE_TIMEOUT_S, env=thread_limits)
    try:
        yield executor
    except BaseException as error:
        executor.shutdown(kill_workers=True)
        if isinstance(error, BrokenExecutor):
            raise InputError(
                "a worker process died, perhaps for lack of memory; try again with fewer --jobs"
            ) from error
        raise


@contextmanager
def _open_dask_executor(address: str) -> Iterator[Executor]:
    """An executor on the scheduler at `address`. Leaving the block cancels unfinished tasks."""
    import asyncio

    with _connect_dask_client(address) as client:
        try:
            client.wait_for_workers(1, timeout=_WORKER_TIMEOUT_S)
        except (TimeoutError, asyncio.TimeoutError) as error:
            raise InputError(
                f"the Dask scheduler at {address} has no worker after {_WORKER_TIMEOUT_S} s"
            ) from error
        yield client.get_executor(pure=False)


def _run_task(function: Callable[..., Result], task: tuple) -> Result:
    import cv2

    cv2.setNumThreads(1)
    retain_free_memory()
    with _TASK_LOCK:
        return function(*task)


def _connect_dask_client(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError as error:
        raise InputError("--dask needs Dask: pip install 'dask[distributed]'") from error
    try:
        return Client(address, timeout=_CONNECT_TIMEOUT_S)
    except (OSError, ValueError) as error:
        raise InputError(f"no Dask scheduler answers at {address}: {error}") from error
