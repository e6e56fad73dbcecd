"""Settings of glibc's `malloc` for processes that allocate image buffers at every frame."""

from __future__ import annotations

import ctypes
import platform

_M_TRIM_THRESHOLD = -1
_M_MMAP_THRESHOLD = -3
_MAX_HEAP_BLOCK_BYTES = 32 * 2**20
"""The largest M_MMAP_THRESHOLD that glibc accepts."""
_IS_GLIBC = platform.libc_ver()[0] == "glibc"


def retain_free_memory() -> None:
    """Reuse freed image buffers. By default, glibc unmaps them and every frame page-faults."""
    if _IS_GLIBC:
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_MMAP_THRESHOLD, _MAX_HEAP_BLOCK_BYTES)
        libc.mallopt(_M_TRIM_THRESHOLD, 2 * _MAX_HEAP_BLOCK_BYTES)


def release_free_memory() -> None:
    """Return the heap's free pages to the operating system."""
    if _IS_GLIBC:
        ctypes.CDLL(None).malloc_trim(0)
