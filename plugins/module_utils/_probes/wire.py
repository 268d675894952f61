"""An HTTP request or TLS handshake, and exactly how it went.

An audit verifies no server. A wrong certificate is something to record and judge, not a reason to go
blind. The only credential ever used is a client certificate, and a dry run sends back only what that server has sent.
"""

from __future__ import annotations

import http.client
import json
import os
import socket
import ssl
import tempfile
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from typing import IO, TYPE_CHECKING, Any, NamedTuple

from .._formats import pem
from .._formats.addresses import Target

if TYPE_CHECKING:
    from .._records.network import Link, Outcome

_CHUNK, _MAX_CHUNKS = 2**16, 2048
#: Fills two Ethernet packets. A path with too small an MTU loses only those, and lets a small request through.
_PADDING = {"X-Padding": "0" * 3000}
#: An answer on a connection is taken to show, for this long, that it still works.
_FRESH_SECONDS = 1
#: OpenSSL's flags. Python names the second only from 3.10 on.
_TRUSTED_FIRST, _PARTIAL_CHAIN = 0x8000, 0x80000


@dataclass
class Reply:
    """A server's answer, or why there was none."""

    status: int | None = None
    body: bytes = b""
    #: The PEM of the certificate that the server presented.
    certificate: str | None = None
    #: refused, timeout, no-route, unresolved, closed, plaintext, rejected or garbled.
    error: str | None = None
    detail: str = ""
    #: Whether TCP connected, whatever came of it.
    connected: bool = False

    @property
    def ok(self) -> bool:
        return self.status == http.client.OK

    def json(self) -> dict[str, Any]:
        try:
            value = json.loads(self.body)
        except (ValueError, RecursionError):
            return {}
        return value if isinstance(value, dict) else {}

    def explain(self) -> str:
        return self.detail or f"HTTP {self.status}"

    def message(self) -> str:
        """What etcd's gateway says of a failure. Old ones have only `error`."""
        body = self.json()
        return str(body.get("message") or body.get("error") or self.explain())[:200]

    def outcome(self) -> Outcome:
        """What is recorded of a request."""
        return {"status": self.status, "error": self.error, "detail": self.explain()}

    def link(self) -> Link:
        """What is recorded of a link between two hosts."""
        return {**self.outcome(), "connected": self.connected}


def context(certificate: str | None = None, key: str | None = None) -> ssl.SSLContext:
    """A TLS client, with the client certificate in these files. Raises OSError if they cannot be used."""
    client = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    client.check_hostname, client.verify_mode = False, ssl.CERT_NONE
    if certificate:
        client.load_cert_chain(certificate, key, password=lambda: "")  # never prompt
    return client


def verifying(client: ssl.SSLContext, authorities: str) -> ssl.SSLContext:
    """Make the client check its server. As in Go, a CA is trusted even if it is no root."""
    client.load_verify_locations(cadata=authorities)
    client.verify_mode, client.check_hostname = ssl.CERT_REQUIRED, True
    client.verify_flags = ssl.VerifyFlags(_TRUSTED_FIRST | _PARTIAL_CHAIN)
    return client


def context_from_text(certificate: str, key: str) -> ssl.SSLContext:
    """A TLS client from PEM text. The ssl module reads only files, so the key goes through one in memory."""
    with _nameless_file() as file:
        file.write(f"{certificate}\n{key}".encode())
        file.flush()
        return context(f"/proc/self/fd/{file.fileno()}")


def _nameless_file() -> IO[bytes]:
    if hasattr(os, "memfd_create"):
        return open(os.memfd_create("client"), "w+b")
    return tempfile.TemporaryFile(dir="/dev/shm")  # a Python that was built against an old C library


class _Open(NamedTuple):
    connection: http.client.HTTPConnection
    certificate: str | None
    answered: float


class Pool:
    """Connections to one server, as one user, that are kept for the next request. A handshake costs more than most."""

    def __init__(self, size: int) -> None:
        self._turns = threading.Semaphore(size)
        self._lock = threading.Lock()
        self._idle: list[_Open] = []

    @contextmanager
    def turn(self, timeout: float) -> Iterator[None]:
        """Waits for a connection to be free, but not for long: a request that hangs must not hold up the others."""
        is_taken = self._turns.acquire(timeout=timeout)
        try:
            yield
        finally:
            if is_taken:
                self._turns.release()

    def take(self) -> _Open | None:
        with self._lock:
            while self._idle:
                if time.monotonic() - (idle := self._idle.pop()).answered < _FRESH_SECONDS:
                    return idle
                idle.connection.close()
        return None

    def keep(self, connection: http.client.HTTPConnection, certificate: str | None) -> None:
        with self._lock:
            self._idle.append(_Open(connection, certificate, time.monotonic()))

    def close(self) -> None:
        with self._lock:
            while self._idle:
                self._idle.pop().connection.close()


@dataclass
class Client:
    """An HTTP client for one server. A request that fails gives a Reply with an `error`."""

    target: Target
    timeout: float
    #: None for plain HTTP.
    tls: ssl.SSLContext | None
    server_name: str | None = None
    #: For connecting and the handshake, where that is to be shorter.
    connect_timeout: float | None = None
    #: Only for requests that may be sent twice. Without one, each request has a connection of its own.
    pool: Pool | None = None

    def get(self, path: str, headers: dict[str, str] | None = None) -> Reply:
        return self._exchange("GET", path, None, headers or {})

    def exercise(self, path: str) -> Reply:
        """A GET that needs full-size packets, as real traffic does. It always makes a new connection."""
        return replace(self, pool=None).get(path, _PADDING)

    def post(self, path: str, body: Mapping[str, object]) -> Reply:
        return self.send("POST", path, body, {"Content-Type": "application/json"})

    def patch(self, path: str, body: Mapping[str, object]) -> Reply:
        return self.send("PATCH", path, dict(body), {"Content-Type": "application/merge-patch+json"})

    def delete(self, path: str) -> Reply:
        return self.send("DELETE", path, None, {})

    def send(self, method: str, path: str, body: Mapping[str, object] | None, headers: dict[str, str]) -> Reply:
        return self._exchange(method, path, None if body is None else json.dumps(body), headers)

    def handshake(self) -> Reply:
        return replace(self, pool=None)._exchange("", "", None, {})

    def lines(self, path: str, method: str = "POST") -> Iterator[bytes]:
        """The answer to an empty request, as it arrives. Raises OSError if the server fails."""
        try:
            timeout = self.connect_timeout or self.timeout
            with closing(http.client.HTTPConnection(self.target.host, self.target.port, timeout)) as connection:
                connection.connect()
                self._secure(connection)
                connection.sock.settimeout(self.timeout)
                connection.request(method, path, "{}" if method == "POST" else None, {"User-Agent": "quorate.k8s"})
                response = connection.getresponse()
                if response.status != http.client.OK:
                    raise OSError(0, f"{path} gave HTTP {response.status}")
                yield from iter(partial(response.readline, _CHUNK * _MAX_CHUNKS), b"")
        except http.client.HTTPException:
            raise OSError(0, f"the answer to {path} was cut off") from None

    def _secure(self, connection: http.client.HTTPConnection) -> str | None:
        """Make the TLS handshake, and return the server's certificate."""
        if not self.tls:
            return None
        connection.sock = self.tls.wrap_socket(connection.sock, server_hostname=self.server_name or self.target.host)
        return pem.encode(connection.sock.getpeercert(binary_form=True) or b"")

    def _exchange(self, method: str, path: str, body: str | None, headers: dict[str, str]) -> Reply:
        request = partial(self._request, method, path, body, headers)
        if not self.pool:
            return request(None)
        with self.pool.turn(self.timeout / 8):
            started, kept = time.monotonic(), self.pool.take()
            reply = request(kept)
            # A server may close an idle connection, which shows at once. What fails later has failed on this request.
            if kept and reply.error not in (None, "timeout") and time.monotonic() - started < _FRESH_SECONDS:
                return request(None)
            return reply

    def _request(self, method: str, path: str, body: str | None, headers: dict[str, str], kept: _Open | None) -> Reply:
        reply, connection, is_reusable = Reply(), None, False
        try:
            if kept:
                connection, reply.certificate, reply.connected = kept.connection, kept.certificate, True
                connection.sock.settimeout(self.timeout)
            else:
                connection = http.client.HTTPConnection(self.target.host, self.target.port, self.timeout)
                connection.connect()
                reply.connected = True
                reply.certificate = self._secure(connection)
            if method:
                connection.request(method, path, body, {"User-Agent": "quorate.k8s", **headers})
                response = connection.getresponse()
                reply.body = b"".join(islice(iter(partial(response.read, _CHUNK), b""), _MAX_CHUNKS))
                reply.status = response.status
                # After a server's error, a load balancer is to have the chance to pick another.
                is_reusable = reply.status < 500 and _is_finished(response)
        except (OSError, http.client.HTTPException, ValueError) as error:
            reply.error, reply.detail = classify(error, self.timeout)
        if connection and self.pool and is_reusable:
            self.pool.keep(connection, reply.certificate)
        elif connection:
            connection.close()
        return reply


def _is_finished(response: http.client.HTTPResponse) -> bool:
    """Whether all of it has been read, and the server leaves the connection open."""
    return response.isclosed() and not response.length and not response.will_close


def classify(error: Exception, timeout: float) -> tuple[str, str]:
    """The kind of a network error, and a description of it."""
    if isinstance(error, ConnectionRefusedError):
        return "refused", "connection refused"
    if isinstance(error, (socket.timeout, TimeoutError)):
        return "timeout", f"no answer within {timeout:g} s"
    if isinstance(error, (socket.gaierror, UnicodeError)):
        return "unresolved", "the name does not resolve"
    if isinstance(error, (ssl.SSLEOFError, ssl.SSLZeroReturnError, ConnectionError)):
        return "closed", "the connection was closed without an answer"
    if isinstance(error, ssl.SSLError):
        reason = str(getattr(error, "reason", "")).lower().replace("_", " ")
        if "eof" in reason:
            return "closed", "the connection was closed without an answer"
        if reason in ("wrong version number", "record layer failure", "unknown protocol", "packet length too long"):
            return "plaintext", "the port does not speak TLS"
        return "rejected", f"TLS failed: {reason}"
    if isinstance(error, OSError):
        return "no-route", (error.strerror or "cannot connect").lower()
    return "garbled", "the answer is not HTTP"
