"""SIGINT, SIGTERM and SIGHUP handling for each phase of a node process.

This module imports no third-party package, so that an executable can install a handler
before its slow imports.
"""

from __future__ import annotations

import os
import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from threading import Event

from gaze_ros.errors import InputError

_STARTUP_STOP_TIMEOUT_S = 2


def _set_stop_handler(handler: Callable[..., None] | signal.Handlers) -> None:
    for signal_number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(signal_number, handler)
    # A closed terminal also stops the process, unless it runs under nohup.
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:
        signal.signal(signal.SIGHUP, handler)


def _exit_immediately(*_: object) -> None:
    # SystemExit would be swallowed or printed inside an import hook or an LLVM callback.
    os._exit(0)


def exit_on_stop_signal() -> None:
    """Exit with status 0 on SIGINT or SIGTERM. For the import phase, which holds no resources."""
    _set_stop_handler(_exit_immediately)


def ignore_stop_signals() -> None:
    """Ignore SIGINT and SIGTERM. For the teardown, which a second signal must not interrupt."""
    _set_stop_handler(signal.SIG_IGN)


@contextmanager
def allow_empty_output(stop: Event, is_empty: Callable[[], bool]) -> Iterator[None]:
    """Suppress the InputError of an output that `is_empty` because a signal set `stop` early."""
    try:
        yield
    except InputError:
        if not (isinstance(stop, StopEvent) and stop.is_signaled and is_empty()):
            raise
        print("stopped before the first result, so nothing was saved", flush=True)


class StopEvent(Event):
    """An event that SIGINT and SIGTERM set, so that neither interrupts a callback.

    Startup may compile kernels for a minute without polling the event. A signal before
    `finish_startup` therefore also exits the process, with status 0, after a timeout of 2 s.
    """

    def __init__(self) -> None:
        super().__init__()
        self._is_starting = True
        self.is_signaled = False
        signal.signal(signal.SIGALRM, _exit_immediately)
        _set_stop_handler(self._on_signal)

    def finish_startup(self) -> None:
        """Cancel the startup timeout: from now on, the process polls the event."""
        self._is_starting = False
        signal.alarm(0)

    def _on_signal(self, *_: object) -> None:
        # Handlers can nest, and the lock in `set` is not reentrant.
        if not self.is_signaled:
            self.is_signaled = True
            self.set()
            if self._is_starting:
                signal.alarm(_STARTUP_STOP_TIMEOUT_S)
