"""Waiting for conditions, always with a deadline."""

import time
from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")

FIRST_PAUSE_SECONDS = 0.01
LONGEST_PAUSE_SECONDS = 0.25


def until(what: str, probe: Callable[[], T | None], seconds: float = 60) -> T:
    """Returns the probe's first true result.

    A probe may also fail an assertion or a connection. That counts as "not yet", and the last
    such failure is reported at the deadline.
    """
    deadline = time.monotonic() + seconds
    pause = FIRST_PAUSE_SECONDS
    while True:
        failure: Exception | None = None
        try:
            if result := probe():
                return result
        except (AssertionError, OSError) as error:
            failure = error
        if time.monotonic() > deadline:
            detail = f": {failure}" if failure else ""
            raise AssertionError(f"waited {seconds} s for {what}{detail}") from failure
        time.sleep(pause)
        pause = min(pause * 1.5, LONGEST_PAUSE_SECONDS)


def eventually(check: Callable[[], object], seconds: float = 30) -> None:
    """Repeats a function of assertions until they all hold."""

    def passes() -> bool:
        check()
        return True

    until(check.__name__.replace("_", " "), passes, seconds)


def throughout(seconds: float, check: Callable[[], object]) -> None:
    """Repeats a function of assertions, which must hold every time."""
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        check()
        time.sleep(LONGEST_PAUSE_SECONDS)
    check()
