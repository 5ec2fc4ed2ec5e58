"""Waiting on conditions."""

import time
from collections.abc import Callable

# For what should take moments. A JVM on two shared cores can need most of it to start.
DEADLINE = 60.0


def eventually(read: Callable[[], object], expected: object, seconds: float = DEADLINE) -> None:
    """Polls until `read` returns `expected`. A server that is not there yet counts as a miss."""
    deadline = time.monotonic() + seconds
    while True:
        try:
            seen = read()
        except OSError as error:
            seen = error
        if seen == expected:
            return
        if time.monotonic() > deadline:
            raise AssertionError(f"expected {expected!r} within {seconds:.0f} s, last saw {seen!r}")
        time.sleep(0.1)
