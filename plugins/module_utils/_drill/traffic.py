"""Steady reads, writes and a watch of one ConfigMap. Each request has a new connection, and no second try."""

from __future__ import annotations

import itertools
import json
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from .._probes import wire

NAME = "quorate-drill"
COLLECTION = "/api/v1/namespaces/kube-system/configmaps"
PATH = f"{COLLECTION}/{NAME}"
READ, WRITE, WATCH, REWATCH = "read", "write", "watch", "rewatch"
PER_SECOND = {READ: 10, WRITE: 4}
#: About as long as client-go takes to give up a silent connection.
_SILENCE_SECONDS = 45


class Sample(NamedTuple):
    """A request; or the watch showing a write, or beginning again."""

    kind: str
    at: float
    took: float = 0
    error: str = ""
    #: Of the write.
    number: int = 0


class Traffic:
    def __init__(self, client: wire.Client, keep: Callable[[Sample], object]) -> None:
        self._client, self._keep = client, keep

    def run(self, goes_on: Callable[[], bool]) -> None:
        """Returns once every request has ended."""
        threading.Thread(target=self._watch, daemon=True).start()
        pacers = [threading.Thread(target=self._pace, args=(kind, goes_on)) for kind in PER_SECOND]
        for pacer in pacers:
            pacer.start()
        for pacer in pacers:
            pacer.join()

    def _pace(self, kind: str, goes_on: Callable[[], bool]) -> None:
        start, pending = time.monotonic(), []
        for number in itertools.takewhile(lambda _: goes_on(), itertools.count(1)):
            pending.append(threading.Thread(target=self._request, args=(kind, number), daemon=True))
            pending[-1].start()
            time.sleep(max(start + number / PER_SECOND[kind] - time.monotonic(), 0))
        for thread in pending:
            thread.join(3 * self._client.timeout)

    def _request(self, kind: str, number: int) -> None:
        at, client = time.time(), self._client
        if kind == WRITE:
            merge = {"Content-Type": "application/merge-patch+json"}
            reply = client.send("PATCH", PATH, {"data": {"write": str(number)}}, merge)
        else:
            reply = client.get(PATH)
        took = time.time() - at
        late = f"no answer within {client.timeout:g} s" * (took > client.timeout)  # the socket's limit is for each read
        self._keep(Sample(kind, at, took, late if reply.ok else reply.explain(), number))

    def _watch(self) -> None:
        """Each time from the present state, as a client does whose place in the history has expired."""
        client = replace(self._client, timeout=_SILENCE_SECONDS, connect_timeout=self._client.timeout)
        while True:
            with suppress(OSError, ValueError, KeyError):
                for line in client.lines(f"{COLLECTION}?watch=1&fieldSelector=metadata.name%3D{NAME}", "GET"):
                    self._keep(Sample(WATCH, time.time(), number=int(json.loads(line)["object"]["data"]["write"])))
            self._keep(Sample(REWATCH, time.time()))
            time.sleep(0.5)
