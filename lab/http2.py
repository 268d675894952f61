"""An HTTP/2 client that keeps its connection open, and treats GOAWAY as client-go does.

The library h2 drops the answers that follow a GOAWAY, which are those that matter here. So this works on frames.
"""

from __future__ import annotations

import select
import socket
import ssl
import time

import hpack
from hyperframe.frame import (
    DataFrame,
    Frame,
    GoAwayFrame,
    HeadersFrame,
    PingFrame,
    RstStreamFrame,
    SettingsFrame,
    WindowUpdateFrame,
)

_PREFACE = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"
_FRAME_HEADER, _WINDOW = 9, 2**30


class _UnprocessedError(ConnectionError):
    """The server has said that it did not begin the request."""

    def __init__(self, said: str, retry_after: int = 0) -> None:
        super().__init__(said)
        self.retry_after = retry_after


class Client:
    """One request at a time. It is sent again, once, only if the server says that it did not begin it.

    That is a GOAWAY, or the 503 with Retry-After that a stopping API server gives in the moment before its GOAWAY.
    """

    def __init__(self, host: str, port: int, tls: ssl.SSLContext, timeout: float) -> None:
        """`tls` has to offer h2."""
        self._host, self._port, self._tls, self._timeout = host, port, tls, timeout
        self._connection: _Connection | None = None
        #: How many it has opened.
        self.connections = 0
        #: How many requests it has sent again after a Retry-After.
        self.deferred = 0

    def request(self, method: str, path: str, body: str = "") -> int:
        """Returns the status. Raises OSError if there is none."""
        try:
            return self._send(method, path, body)
        except _UnprocessedError as error:
            if error.retry_after:
                self.deferred += 1
                time.sleep(error.retry_after)
            return self._send(method, path, body)

    def close(self) -> None:
        if self._connection:
            self._connection.socket.close()
        self._connection = None

    def _send(self, method: str, path: str, body: str) -> int:
        if self._connection and not self._connection.is_usable():
            self.close()
        try:
            if not self._connection:
                plain = socket.create_connection((self._host, self._port), self._timeout)
                plain.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                self._connection = _Connection(self._tls.wrap_socket(plain, server_hostname=self._host))
                self.connections += 1
            return self._connection.exchange(method, path, body.encode())
        except OSError:
            self.close()
            raise


class _Connection:
    def __init__(self, secured: ssl.SSLSocket) -> None:
        self.socket = secured
        self._encoder, self._decoder = hpack.Encoder(), hpack.Decoder()
        self._stream = -1
        #: From a GOAWAY: the last stream that the server will answer.
        self._last_stream: int | None = None
        settings = SettingsFrame(settings={SettingsFrame.INITIAL_WINDOW_SIZE: _WINDOW})
        secured.sendall(_PREFACE + settings.serialize() + WindowUpdateFrame(0, _WINDOW).serialize())

    def is_usable(self) -> bool:
        """Reads what came while it was idle. A connection that was closed then has failed no request."""
        try:
            while self._last_stream is None and (self.socket.pending() or select.select([self.socket], [], [], 0)[0]):
                self._receive()
        except OSError:
            return False
        return self._last_stream is None

    def exchange(self, method: str, path: str, body: bytes) -> int:
        self._stream += 2
        fields = [(":method", method), (":scheme", "https"), (":authority", "kubernetes"), (":path", path)]
        block = self._encoder.encode([*fields, ("content-type", "application/json")])
        headers = HeadersFrame(self._stream, block, flags=["END_HEADERS"] if body else ["END_HEADERS", "END_STREAM"])
        data = DataFrame(self._stream, body, flags=["END_STREAM"]).serialize() if body else b""
        self.socket.sendall(headers.serialize() + data)
        status = 0
        while True:
            frame = self._receive()
            if self._last_stream is not None and self._last_stream < self._stream:
                raise _UnprocessedError("GOAWAY")
            if frame.stream_id != self._stream:
                continue
            if isinstance(frame, RstStreamFrame):
                raise ConnectionResetError(f"the stream was reset with code {frame.error_code}")
            if isinstance(frame, HeadersFrame):
                answer = dict(self._decoder.decode(frame.data, raw=True))
                status = int(answer[b":status"])
                if status == 503 and b"retry-after" in answer:
                    raise _UnprocessedError("HTTP 503", int(answer[b"retry-after"]))
            if "END_STREAM" in frame.flags:
                return status

    def _receive(self) -> Frame:
        frame, length = Frame.parse_frame_header(memoryview(self._read(_FRAME_HEADER)))
        frame.parse_body(memoryview(self._read(length)))
        if isinstance(frame, GoAwayFrame):
            self._last_stream = frame.last_stream_id
        elif isinstance(frame, SettingsFrame) and "ACK" not in frame.flags:
            self.socket.sendall(SettingsFrame(flags=["ACK"]).serialize())
        elif isinstance(frame, PingFrame) and "ACK" not in frame.flags:
            self.socket.sendall(PingFrame(0, frame.opaque_data, flags=["ACK"]).serialize())
        return frame

    def _read(self, size: int) -> bytes:
        data = b""
        while len(data) < size:
            if not (piece := self.socket.recv(size - len(data))):
                raise ConnectionResetError("the connection was closed without an answer")
            data += piece
        return data
