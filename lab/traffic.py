"""Steady load through the endpoint, to count what an event costs its clients."""

from __future__ import annotations

import threading
import time
import uuid
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http.client import HTTPException, HTTPResponse

from lab import network
from lab.clients import Administrator

PER_SECOND = 20
WRITES_PER_SECOND = 2
TIMEOUT = 4


@dataclass
class Tally:
    #: When each request began, and what went wrong with it.
    requests: list[tuple[float, str | None]] = field(default_factory=list)
    #: Of writes, the names of the ConfigMaps that the API said it had created.
    acknowledged: set[str] = field(default_factory=set)

    @property
    def failures(self) -> list[str]:
        return [error for _, error in self.requests if error]

    def since(self, moment: float) -> Tally:
        return Tally([request for request in self.requests if request[0] >= moment])

    def __str__(self) -> str:
        return f"{len(self.failures)} of {len(self.requests)}"


@contextmanager
def flowing(*, writes: bool = False) -> Iterator[Tally]:
    """Reads from etcd, or writes, each on a new TLS connection with no retry. The tally is whole after the block."""
    client, tally, stop = Administrator(), Tally(), threading.Event()

    def request() -> None:
        began, clock = time.monotonic(), time.strftime("%T")
        name = f"write-{uuid.uuid4()}" if writes else ""
        error, took = client.failure(TIMEOUT, name), time.monotonic() - began
        tally.acknowledged.update([name] if name and not error else [])
        failed = error or took > TIMEOUT  # the socket's limit is for each read
        tally.requests.append((began, f"at {clock}, after {took:.1f} s: {error or 'too late'}" if failed else None))

    def pace() -> None:
        with ThreadPoolExecutor(2 * PER_SECOND * TIMEOUT, initializer=network.enter) as pool:
            due, sent = time.monotonic(), []
            while not stop.wait(max(due - time.monotonic(), 0)):
                sent.append(pool.submit(request))
                due += 1 / (WRITES_PER_SECOND if writes else PER_SECOND)
        for future in sent:
            future.result()  # a request that crashed is in no tally, and must not pass for one that worked

    with ThreadPoolExecutor(1) as background:
        pacing = background.submit(pace)
        try:
            yield tally
        finally:
            stop.set()
    pacing.result()


class Watch:
    """A watch through the endpoint on which nothing happens, unless it is of `leases`."""

    def __init__(self, resource: str = "podtemplates") -> None:
        self.closed_at: float | None = None
        group = "apis/coordination.k8s.io" if resource == "leases" else "api"
        with ThreadPoolExecutor(1, initializer=network.enter) as pool:
            path = f"/{group}/v1/{resource}?watch=1"
            reply = pool.submit(Administrator().open, path, None).result(TIMEOUT)
        threading.Thread(target=self._follow, args=[reply], daemon=True).start()

    def _follow(self, reply: HTTPResponse) -> None:
        with suppress(OSError, HTTPException):
            while reply.read1():
                pass
        self.closed_at = time.monotonic()
