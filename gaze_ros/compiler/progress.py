"""Progress messages while kernels compile. Without a logging setup, they go to standard error."""

from __future__ import annotations

import contextlib
import logging
import time
from collections.abc import Iterator

_MESSAGE_INTERVAL_S = 3.0
_FIRST_MESSAGE_DELAY_S = 0.5

_logger = logging.getLogger(__name__)


class CompilationProgress:
    """Counts the kernels that this process compiles, and the time that they take."""

    def __init__(self) -> None:
        self._kernel_count = 0
        self._elapsed_s = 0.0
        self._next_message_s = _FIRST_MESSAGE_DELAY_S

    @contextlib.contextmanager
    def measure_kernel(self) -> Iterator[None]:
        """Log the progress if a message is due, then time the compilation of one kernel."""
        if self._elapsed_s >= self._next_message_s:
            self._next_message_s = self._elapsed_s + _MESSAGE_INTERVAL_S
            _logger.warning(
                "compiling kernels for this CPU, once per installation: %d done in %.0f s",
                self._kernel_count,
                self._elapsed_s,
            )
        start_s = time.monotonic()
        yield
        self._elapsed_s += time.monotonic() - start_s
        self._kernel_count += 1
