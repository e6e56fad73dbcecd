"""The disk cache of compiled kernels, in a writable or a read-only directory."""

from __future__ import annotations

import functools
import hashlib
import logging
import pickle
from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

import llvmlite
import numba
from numba.core.caching import FunctionCache, IndexDataCacheFile
from numba.core.registry import cpu_target
from numba.core.runtime import rtsys

from gaze_ros.compiler.interrupts import propagate_interrupts
from gaze_ros.compiler.locking import hold_compilation_lock

_DIGEST_SIZE = hashlib.sha256().digest_size


def _hash_repr(*values: object) -> str:
    return hashlib.sha256(repr(values).encode()).hexdigest()[:16]


class _CacheFiles(IndexDataCacheFile):
    """One checksummed file for each signature, named after its key.

    numba's index numbers its data files, so concurrent processes can map one signature to another's
    machine code. It also raises on a truncated file at every start, until the user deletes it.
    """

    def __init__(self, directory: str, filename_base: str, source_stamp: object) -> None:
        super().__init__(directory, filename_base, source_stamp)
        self._filename_base = filename_base

    @functools.cached_property
    def _prefix(self) -> str:
        cpu_model = cpu_target.target_context.codegen().magic_tuple()
        versions = numba.__version__, llvmlite.__version__
        return f"{self._filename_base}.{_hash_repr(versions, cpu_model, self._source_stamp)}"

    def list_paths(self) -> list[Path]:
        """Return the files that match this kernel's source, the numba version and the CPU."""
        return list(Path(self._cache_path).glob(f"{self._prefix}.*.nbc"))

    def load(self, key: Any) -> Any:
        """Return the data saved under `key`, or None if its file is unreadable or corrupt."""
        try:
            content = self._get_path(key).read_bytes()
        except OSError:
            return None
        digest, payload = content[:_DIGEST_SIZE], content[_DIGEST_SIZE:]
        return pickle.loads(payload) if hashlib.sha256(payload).digest() == digest else None

    def save(self, key: Any, data: Any) -> None:
        """Replace the file for `key` atomically."""
        payload = self._dump(data)
        with self._open_for_write(str(self._get_path(key))) as file:
            file.write(hashlib.sha256(payload).digest() + payload)

    def flush(self) -> None:
        """Delete the files of all signatures."""
        for path in self.list_paths():
            path.unlink(missing_ok=True)

    def _get_path(self, key: Any) -> Path:
        return Path(self._cache_path, f"{self._prefix}.{_hash_repr(key)}.nbc")


class _KernelCache(FunctionCache):
    is_writable = True

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        source_stamp = self._impl.locator.get_source_stamp()
        self._cache_file = _CacheFiles(self._cache_path, self._impl.filename_base, source_stamp)

    def hold_lock(self) -> AbstractContextManager[None]:
        """Wait for any process that is compiling this kernel, so that its result can be loaded."""
        return hold_compilation_lock(Path(self._cache_path, f"{self._impl.filename_base}.nbl"))

    def is_empty(self) -> bool:
        """Return whether no compiled version of the kernel is saved."""
        return not self._cache_file.list_paths()

    def load_overload(self, signature: Any, target_context: Any) -> Any:
        """Load without importing numba's lowering modules, which takes 0.3 s and 20 MB."""
        with propagate_interrupts():
            rtsys.initialize(target_context)
            return self._load_overload(signature, target_context)

    def save_overload(self, signature: Any, compile_result: Any) -> None:
        """Save `compile_result`. A failed write is logged, because the kernel still works."""
        try:
            self._save_overload(signature, compile_result)
        except OSError as error:
            _warn_uncached_compilation(f"cannot write the kernel cache ({error.strerror})")


def create_cache(function: Callable[..., Any]) -> Any:
    """Return the numba cache for the kernel `function`."""
    try:
        return _KernelCache(function)
    except RuntimeError:  # No cache directory is writable.
        return _create_read_only_cache_class()(function)


@functools.cache
def _warn_uncached_compilation(cause: str) -> None:
    logging.getLogger(__name__).warning(
        "%s, so kernels are compiled at every start; set NUMBA_CACHE_DIR to a writable directory",
        cause,
    )


@functools.cache
def _create_read_only_cache_class() -> type:
    """A numba cache that loads the kernels compiled at install time, and saves nothing.

    numba only loads from a directory that it can write to. A shared temporary directory is no
    substitute: the cache files are pickles, so whoever can write them can execute code.
    """
    implementation: Any = FunctionCache._impl_class
    in_tree_locator: Any = next(
        locator for locator in implementation._locator_classes if "InTree" in locator.__name__
    )

    class ReadOnlyLocator(in_tree_locator):
        def ensure_cache_path(self) -> None:
            """Skip the write test."""

    class ReadOnlyImplementation(implementation):
        _locator_classes = [ReadOnlyLocator]

    class ReadOnlyCache(_KernelCache):
        _impl_class = ReadOnlyImplementation
        is_writable = False

        def save_overload(self, signature: Any, compile_result: Any) -> None:
            _warn_uncached_compilation("no cache directory is writable")

    return ReadOnlyCache
