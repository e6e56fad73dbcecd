"""Thread-pool execution of kernels, which release the GIL."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")
_CHUNK_COUNT = 8


def map_threaded(function: Callable[[_Item], _Result], items: Iterable[_Item]) -> list[_Result]:
    """Return `function(item)` for each of `items`, in order, using one thread per core."""
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return list(pool.map(function, items))


def map_row_chunks(function: Callable[[slice], _Result], row_count: int) -> list[_Result]:
    """Call `function` on slices of `range(row_count)` in threads.

    The slices do not depend on the core count, so neither does the result.
    """
    chunk_size = max(-(-row_count // _CHUNK_COUNT), 1)
    return map_threaded(
        function, [slice(start, start + chunk_size) for start in range(0, row_count, chunk_size)]
    )
