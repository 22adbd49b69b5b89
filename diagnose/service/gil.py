"""Keeps answers responsive while a thread of the same process computes."""

import contextlib
import sys
import threading
from collections.abc import Iterator

SHORT_SWITCH_INTERVAL_SECONDS = 0.0002

_DEFAULT_SWITCH_INTERVAL_SECONDS = sys.getswitchinterval()
_lock = threading.Lock()
_active_count = 0


@contextlib.contextmanager
def shorten_switch_interval() -> Iterator[None]:
    """Make threads release the GIL promptly, in a context or a decorated function.

    After each system call, the event loop waits one switch interval for a thread that computes.
    A permanently short interval would cost about 15% of the throughput in context switches.
    """
    _add_active_count(1)
    try:
        yield
    finally:
        _add_active_count(-1)


def _add_active_count(increment: int) -> None:
    global _active_count
    with _lock:
        _active_count += increment
        sys.setswitchinterval(
            SHORT_SWITCH_INTERVAL_SECONDS if _active_count else _DEFAULT_SWITCH_INTERVAL_SECONDS
        )
