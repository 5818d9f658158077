"""Keeping Ctrl-C from being lost. An exception cannot leave a function that C code has called."""

import _thread
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

# Those whose handlers raise in order to stop a program.
_STOPPING = [getattr(signal, n) for n in ("SIGINT", "SIGTERM", "SIGALRM") if hasattr(signal, n)]


@contextmanager
def deferred() -> Iterator[None]:
    """Around a short call into C that calls back: handle signals once it has returned."""
    if threading.current_thread() is not threading.main_thread():  # which alone handles them
        yield
        return
    handlers = {n: handler for n in _STOPPING if callable(handler := signal.getsignal(n))}
    arrived: dict[int, Any] = {}
    try:
        for number in handlers:
            signal.signal(number, arrived.__setitem__)
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
        for number, frame in arrived.items():
            handlers[number](number, frame)


def repeat_lost() -> None:
    """From now on, repeat a Ctrl-C that lands in a destructor or in another library's callback."""
    report = sys.unraisablehook

    def hook(lost: Any) -> None:
        if issubclass(lost.exc_type, KeyboardInterrupt):
            threading.Timer(0.01, _thread.interrupt_main).start()  # at once, it would land here
        else:
            report(lost)

    sys.unraisablehook = hook
