"""Ctrl-C, SIGTERM and SIGHUP, as a KeyboardInterrupt that carries the signal."""

import signal
import time
import traceback
from types import FrameType

# An exception at an arbitrary point in these can leave the connection pool locked, or be
# swallowed by a finalizer. Either way the command would go on for ever.
_DELICATE_PACKAGES = {"http", "socket", "ssl", "urllib3"}
_RETRY_SECONDS = 0.005
# A request that takes longer is blocked on its socket, where it is safe to interrupt.
_PATIENCE_SECONDS = 0.5


def handle_interrupts() -> None:
    for ending in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(ending) is not signal.SIG_IGN:
            signal.signal(ending, _on_signal)


def _on_signal(number: int, frame: FrameType | None) -> None:
    deadline = time.monotonic() + _PATIENCE_SECONDS

    def attempt(_alarm: int, frame: FrameType | None) -> None:
        if not _is_delicate(frame) or time.monotonic() >= deadline:
            raise KeyboardInterrupt(signal.Signals(number))
        signal.signal(signal.SIGALRM, attempt)
        signal.setitimer(signal.ITIMER_REAL, _RETRY_SECONDS)

    attempt(number, frame)


def _is_delicate(frame: FrameType | None) -> bool:
    modules = (caller.f_globals.get("__name__", "") for caller, _ in traceback.walk_stack(frame))
    return any(module.partition(".")[0] in _DELICATE_PACKAGES for module in modules)
