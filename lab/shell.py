"""Running commands and waiting for conditions."""

from __future__ import annotations

import shlex
import subprocess
import sys
import time
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")


class LabError(Exception):
    """The lab cannot do what it was asked. The message says why."""


def run(
    *argv: str | Path, stdin: str = "", check: bool = True, timeout: float = 300
) -> subprocess.CompletedProcess[str]:
    words = [str(word) for word in argv]
    try:
        done = subprocess.run(
            words, input=stdin, capture_output=True, text=True, errors="replace", timeout=timeout, check=False
        )
    except subprocess.TimeoutExpired as error:
        raise LabError(f"{shlex.join(words)} did not end within {timeout:g} s") from error
    if check and done.returncode:
        output = (done.stdout + done.stderr).strip()[-3000:]
        raise LabError(f"{shlex.join(words)} exited with {done.returncode}:\n{output}")
    return done


def wait_until(what: str, condition: Callable[[], object], timeout: float = 150, every: float = 0.4) -> None:
    """Poll until the condition is true. A LabError from it counts as "not yet"."""
    end = time.monotonic() + timeout
    detail = ""
    while time.monotonic() < end:
        try:
            if condition():
                return
        except LabError as error:
            detail = f": {error}"
        time.sleep(every)
    raise LabError(f"waited {timeout:g} s in vain until {what}{detail}")


def each(items: Iterable[T], action: Callable[[T], R]) -> list[R]:
    """Apply the action to all items at once."""
    with ThreadPoolExecutor(8) as pool:
        return list(pool.map(action, items))


def say(message: str) -> None:
    print(f"lab: {message}", file=sys.stderr, flush=True)
