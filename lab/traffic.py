"""Steady load from three kinds of client, to count what an event costs each."""

from __future__ import annotations

import itertools
import json
import random
import threading
import time
import uuid
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field
from http.client import HTTPConnection, HTTPException, HTTPResponse
from pathlib import Path

from lab import http2, network
from lab.clients import Administrator
from lab.machines import Machine
from lab.shell import wait_until
from lab.templates import config
from lab.topology import CONTROL_PLANE, ENDPOINT_PORT, KUBERNETES_SERVICE, VIP, WORKER, WORKLOAD

PER_SECOND = 20
WRITES_PER_SECOND = 2
TIMEOUT = 4
#: Of the clients that speak HTTP/2: how many there are of a kind, and how many requests each sends in a second.
CLIENTS, PER_CLIENT = 6, 3


@dataclass
class Tally:
    #: When each request began, and what went wrong with it.
    requests: list[tuple[float, str | None]] = field(default_factory=list)
    #: Of writes, the names of the ConfigMaps that the API said it had created.
    acknowledged: set[str] = field(default_factory=set)

    #: Of HTTP/2 clients, how many connections they opened, and how many requests they were told to send again.
    connections: int = 0
    deferred: int = 0

    def record(self, began: float, error: str | None) -> None:
        took, clock = time.monotonic() - began, time.strftime("%T")
        failed = error or took > TIMEOUT  # the socket's limit is for each read
        self.requests.append((began, f"at {clock}, after {took:.1f} s: {error or 'too late'}" if failed else None))

    @property
    def failures(self) -> list[str]:
        return [error for _, error in self.requests if error]

    def since(self, moment: float) -> Tally:
        return Tally([request for request in self.requests if request[0] >= moment])

    def __str__(self) -> str:
        again = f" ({self.deferred} sent again after Retry-After)" if self.deferred else ""
        return f"{len(self.failures)} of {len(self.requests)}{again}"


@contextmanager
def flowing(*, writes: bool = False) -> Iterator[Tally]:
    """Reads from etcd, or writes, each on a new TLS connection with no retry. The tally is whole after the block."""
    client, tally, stop = Administrator(), Tally(), threading.Event()

    def request() -> None:
        began, name = time.monotonic(), f"write-{uuid.uuid4()}" if writes else ""
        error = client.failure(TIMEOUT, name)
        tally.acknowledged.update([name] if name and not error else [])
        tally.record(began, error)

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


@contextmanager
def _over_http2(host: str, port: int, netns: Path, *, reconnecting: int = 0) -> Iterator[Tally]:
    """Each client reads and writes a ConfigMap in turn. Those that are `reconnecting` do so on new connections."""
    tls, tally, stop = Administrator().http2_tls, Tally(), threading.Event()
    collection = "/api/v1/namespaces/kube-public/configmaps"

    def send(index: int) -> http2.Client:
        client, name = http2.Client(host, port, tls, TIMEOUT), f"client-{uuid.uuid4()}"

        def body(number: int) -> str:
            return json.dumps({"metadata": {"name": name}, "data": {"number": str(number)}})

        client.request("POST", collection, body(0))
        stop.wait(index / CLIENTS / PER_CLIENT)
        for number in itertools.takewhile(lambda _: not stop.is_set(), itertools.count(1)):
            began, (method, content) = time.monotonic(), ("PUT", body(number)) if number % 2 else ("GET", "")
            try:
                status = client.request(method, f"{collection}/{name}", content)
                tally.record(began, None if status == 200 else f"{method}: HTTP {status}")
            except OSError as error:
                tally.record(began, f"{method}: {error!r}")
            if index < reconnecting:
                client.close()
            stop.wait(began + 1 / PER_CLIENT - time.monotonic())
        client.close()
        return client

    with ThreadPoolExecutor(CLIENTS, initializer=network.enter, initargs=(netns,)) as pool:
        running = [pool.submit(send, index) for index in range(CLIENTS)]
        try:
            yield tally
        finally:
            stop.set()
    clients = [future.result() for future in running]
    tally.connections = sum(client.connections for client in clients)
    tally.deferred = sum(client.deferred for client in clients)


@contextmanager
def _pod() -> Iterator[Path]:
    """The network namespace of a new pod on the worker. It is a DaemonSet's, so that a drain leaves it there."""
    worker, name, seconds = Machine(WORKER), f"client-{uuid.uuid4()}", random.randrange(10**5, 10**6)
    node = next(machine for machine in map(Machine, CONTROL_PLANE) if machine.running)
    node.run("kubectl create -f -", stdin=config("client.yaml", pod=name, seconds=seconds))
    find = f"pgrep -nfx 'busybox sleep {seconds}'"
    wait_until("the client's pod runs", lambda: worker.succeeds(find))
    try:
        yield worker.path(f"/proc/{worker.run(find).strip()}/ns/net")
    finally:
        for node in (machine for machine in map(Machine, CONTROL_PLANE) if machine.running):
            if node.succeeds(f"kubectl delete daemonset {name} --wait=false --request-timeout 5s"):
                break


@dataclass
class Tallies:
    """Of each kind of client."""

    new_reads: Tally
    new_writes: Tally
    open_connections: Tally
    pod: Tally

    @property
    def failures(self) -> dict[str, list[str]]:
        return {kind: tally.failures for kind, tally in vars(self).items() if tally.failures}

    def __str__(self) -> str:
        new = Tally(self.new_reads.requests + self.new_writes.requests)
        return f"{new} on new connections, {self.open_connections} on open ones, and {self.pod} from a pod"


@contextmanager
def of_every_kind() -> Iterator[Tallies]:
    """New connections and open HTTP/2 connections through the endpoint, and a pod's through the kubernetes Service."""
    with (
        _pod() as netns,
        flowing() as reads,
        flowing(writes=True) as writes,
        _over_http2(VIP, ENDPOINT_PORT, network.BRIDGE) as held,
        _over_http2(KUBERNETES_SERVICE, 443, netns, reconnecting=CLIENTS // 2) as pod,
    ):
        time.sleep(1)
        yield Tallies(reads, writes, held, pod)


@contextmanager
def to_the_workload(host: str = WORKER) -> Iterator[Tally]:
    """Requests to the Service `web`, from a node, each on a new connection with no retry."""
    tally, stop = Tally(), threading.Event()

    def send() -> None:
        while not stop.wait(0.1):
            began = time.monotonic()
            try:
                with closing(HTTPConnection(WORKLOAD, 80, TIMEOUT)) as connection:
                    connection.request("GET", "/hostname")
                    status = connection.getresponse().status
                tally.record(began, None if status == 200 else f"HTTP {status}")
            except (OSError, HTTPException) as error:
                tally.record(began, repr(error))

    with ThreadPoolExecutor(1, initializer=network.enter, initargs=(network.namespace(host),)) as pool:
        sending = pool.submit(send)
        try:
            yield tally
        finally:
            stop.set()
    sending.result()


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
