"""The kernel cache under corruption, write errors, concurrency and interruption."""

import contextlib
import errno
import logging
import os
import runpy
import signal
from types import SimpleNamespace

import numba
import pytest
from numba.core.registry import cpu_target

from gaze_ros.compiler import cache, linking, locking
from gaze_ros.compiler.compatibility import NUMBA_REQUIREMENT
from gaze_ros.compiler.workers import needs_compilation
from support.paths import REPOSITORY_ROOT

KERNEL_SOURCE = """
from gaze_ros.jit import jitable, kernel

@jitable
def get_increment():
    return {increment}

@kernel
def increment(value):
    return value + get_increment()
"""


@pytest.fixture
def load_kernel(tmp_path, monkeypatch):
    """A function that returns a new dispatcher, as a new process would have, on one cache."""
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path / "cache"))
    path = tmp_path / "example.py"
    path.write_text(KERNEL_SOURCE.format(increment=1))
    return lambda: runpy.run_path(str(path), run_name="numbers")["increment"]


def count_cache_hits(kernel):
    return sum(kernel.stats.cache_hits.values())


@pytest.mark.parametrize(
    "corrupt",
    [lambda _: b"", lambda data: data[:-9], lambda data: data[:999] + bytes(64) + data[1063:]],
    ids=["empty", "truncated", "zeroed"],
)
def test_corrupt_file_is_replaced(load_kernel, tmp_path, corrupt):
    load_kernel()(1)
    for path in tmp_path.rglob("*.nb?"):
        path.write_bytes(corrupt(path.read_bytes()))
    for expected_hit_count in (0, 1):
        kernel = load_kernel()
        assert (kernel(1), count_cache_hits(kernel)) == (2, expected_hit_count)


def test_interleaved_saves_keep_each_signature(load_kernel, monkeypatch):
    """A second dispatcher saves another signature just before the first replaces its file."""
    monkeypatch.setattr(cache._KernelCache, "hold_lock", contextlib.nullcontext)
    replace = os.replace

    def save_other_signature_first(*paths):
        monkeypatch.setattr(os, "replace", replace)
        load_kernel()(0.5)
        replace(*paths)

    monkeypatch.setattr(os, "replace", save_other_signature_first)
    load_kernel()(1)
    kernel = load_kernel()
    assert (kernel(0.5), kernel(1), count_cache_hits(kernel)) == (1.5, 2, 2)


def test_kernel_of_the_lock_holder_is_loaded(load_kernel, monkeypatch):
    def release_lock_and_compile(_):
        stack.close()
        load_kernel()(1)

    monkeypatch.setattr(locking, "time", SimpleNamespace(sleep=release_lock_and_compile))
    kernel = load_kernel()
    with contextlib.ExitStack() as stack:
        stack.enter_context(load_kernel()._cache.hold_lock())
        assert (kernel(1), count_cache_hits(kernel)) == (2, 1)


def test_lock_of_a_suspended_process_times_out(load_kernel, monkeypatch, caplog):
    monkeypatch.setattr(locking, "time", SimpleNamespace(sleep=lambda _: None))
    with load_kernel()._cache.hold_lock():
        assert load_kernel()(1) == 2
    assert "waiting for another process" in caplog.text


def test_other_source_or_numba_version_invalidates_the_cache(load_kernel, tmp_path, monkeypatch):
    load_kernel()(1)
    assert not needs_compilation(load_kernel())
    (tmp_path / "example.py").write_text(KERNEL_SOURCE.format(increment=10))
    assert needs_compilation(load_kernel()) and load_kernel()(1) == 11
    monkeypatch.setattr(cache, "numba", SimpleNamespace(__version__="0.1"))
    assert needs_compilation(load_kernel())


def test_full_disk_logs_a_warning_and_leaves_no_file(load_kernel, tmp_path, monkeypatch, caplog):
    def raise_no_space(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    cache._warn_uncached_compilation.cache_clear()
    monkeypatch.setattr(os, "replace", raise_no_space)
    with caplog.at_level(logging.WARNING):
        assert load_kernel()(1) == 2
    assert "No space left on device" in caplog.text
    assert not list(tmp_path.rglob("*.nbc*"))


def inject_compiler_error(monkeypatch, error):
    def raise_error(*_):
        raise error

    monkeypatch.setattr(linking.JITCodeLibrary, "_optimize_final_module", raise_error)


def test_interrupted_compilation_can_be_retried(load_kernel, monkeypatch):
    kernel = load_kernel()
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        inject_compiler_error(patch, KeyboardInterrupt())
        kernel(1)
    assert kernel(1) == load_kernel()(1) == 2


@pytest.mark.parametrize("is_cached", [False, True])
def test_sigint_inside_an_llvm_callback_is_raised(load_kernel, monkeypatch, is_cached):
    """A signal during code generation is handled in the next Python code: an LLVM callback."""
    engine = cpu_target.target_context.codegen()._engine._ee
    hook_name = "_object_cache_getbuffer" if is_cached else "_object_cache_notify"
    hook = getattr(engine, hook_name)

    def raise_sigint(*arguments):
        signal.raise_signal(signal.SIGINT)
        return hook(*arguments)

    if is_cached:
        load_kernel()(1)
    kernel = load_kernel()
    previous_handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(engine, hook_name, raise_sigint)
        kernel(1)
    signal.signal(signal.SIGINT, previous_handler)
    assert kernel(1) == load_kernel()(1) == 2


@pytest.mark.parametrize("version", ["0.54.1", "0.58.0", "0.69.0rc1", "1.0.0"])
def test_failure_with_unsupported_numba_names_the_version(load_kernel, monkeypatch, version):
    monkeypatch.setattr(numba, "__version__", version)
    inject_compiler_error(monkeypatch, AttributeError("_final_module"))
    with pytest.raises(ImportError, match=f"does not support numba {version}: pip install"):
        load_kernel()(1)


def test_failure_with_supported_numba_is_unchanged(load_kernel):
    with pytest.raises(numba.TypingError):
        load_kernel()(None)


def test_setup_requires_the_supported_numba_versions():
    assert f'"{NUMBA_REQUIREMENT}"' in (REPOSITORY_ROOT / "setup.py").read_text()
