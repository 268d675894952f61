"""The deadline of one call to a host, its concurrent probes, and what they could not read."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable, Iterable
from functools import partial
from typing import TYPE_CHECKING, Generic, TypeVar

from .._protocol.names import DEADLINE_FACTOR
from . import wire

if TYPE_CHECKING:
    from .._records.host import Gap

T = TypeVar("T")
K = TypeVar("K")
#: By its name in the evidence: the rules that depend on a probe, and the probe.
Probes = dict[str, tuple[str, Callable[[], object]]]

MAX_AT_ONCE = 32


class ProbeError(Exception):
    """A module cannot do its job on this host. The message is for the user."""


class Task(Generic[T]):
    """A call in a daemon thread. Unlike with an executor, one that never returns cannot keep the module alive."""

    def __init__(self, call: Callable[[], T]) -> None:
        self.value: T | None = None
        self.error: Exception | None = None
        self._thread = threading.Thread(target=self._run, args=(call,), daemon=True)
        self._thread.start()

    def _run(self, call: Callable[[], T]) -> None:
        try:
            self.value = call()
        except Exception as error:  # noqa: BLE001 - reported by whoever waits
            self.error = error

    def wait(self, seconds: float) -> bool:
        self._thread.join(max(seconds, 0))
        return not self._thread.is_alive()


class Session:
    """Waits for probes until one shared deadline, and notes a gap for each that fails or overruns."""

    #: Makes the HTTP clients of the probes that operations use too. Their tests put a fake in its place.
    client: Callable[..., wire.Client] = wire.Client

    def __init__(self, timeout: float) -> None:
        if timeout <= 0:
            raise ProbeError(f"timeout must be above 0, and is {timeout:g}")
        self.timeout = timeout
        self.gaps: list[Gap] = []
        self._end = time.monotonic() + timeout * DEADLINE_FACTOR

    @property
    def remaining(self) -> float:
        return self._end - time.monotonic()

    def gap(self, rules: str, reason: str) -> None:
        """Note that the rules that match the pattern lack evidence from this host."""
        entry: Gap = {"rules": rules, "reason": reason}
        if entry not in self.gaps:
            self.gaps.append(entry)

    def result(self, task: Task[T], rules: str, what: str, grace: float = 0) -> T | None:
        """A task's value, or None and a gap. An outer task gets grace, to hand in what its inner ones found."""
        if not task.wait(self.remaining + grace):
            self.gap(rules, f"{what} did not end within {self.timeout * DEADLINE_FACTOR:g} s")
        elif task.error:
            # Other errors' messages may quote a file.
            detail = task.error if isinstance(task.error, (OSError, ProbeError)) else type(task.error).__name__
            self.gap(rules, f"{what} failed: {detail}")
        return task.value

    def each(self, keys: Iterable[K], call: Callable[[K], T | None], rules: str) -> dict[K, T]:
        """Call for every key at once. Keys whose call failed or overran are left out."""
        pending, results = list(dict.fromkeys(keys)), {}
        for start in range(0, len(pending), MAX_AT_ONCE):
            tasks = {key: Task(partial(call, key)) for key in pending[start : start + MAX_AT_ONCE]}
            results.update({key: self.result(task, rules, f"probing {key}") for key, task in tasks.items()})
        return {key: value for key, value in results.items() if value is not None}
