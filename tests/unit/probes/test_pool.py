"""Kept connections, against a TLS server that does what each path says."""

import ssl
import threading
import time
from contextlib import closing, suppress
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from plugins.module_utils._formats.addresses import Target
from plugins.module_utils._probes import wire
from plugins.module_utils._probes.session import Session, Task
from tests.support import pki


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_GET(self):
        self.server.requests.append((self.path, self.client_address))
        self.close_connection = self.path in ("/last", "/drop", "/drop-late", "/hang")
        if self.path == "/hang":
            self.server.ended.wait()
        elif self.path == "/drop-late":
            time.sleep(1.1)
        elif self.path != "/drop":
            with suppress(OSError):
                status = b"503" if self.path == "/error" else b"200"
                self.wfile.write(b"HTTP/1.1 %s .\r\nContent-Length: 2\r\n\r\nok" % status)


@pytest.fixture
def server(tmp_path):
    pair, tls = pki.issue("server"), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    (tmp_path / "pair").write_text(pair.pem + pair.key_pem)
    tls.load_cert_chain(tmp_path / "pair")
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as running:
        running.socket = tls.wrap_socket(running.socket, server_side=True)
        running.requests, running.ended = [], threading.Event()
        threading.Thread(target=running.serve_forever, args=(0.01,), daemon=True).start()
        yield running
        running.ended.set()
        running.shutdown()


@pytest.fixture
def client(server):
    with closing(wire.Pool(1)) as pool:
        yield wire.Client(Target(*server.server_address), 30, wire.context(), pool=pool)


def connections(server):
    return len({source for _, source in server.requests})


def test_requests_at_once_share_a_connection_and_its_certificate(server, client):
    replies = Session(30).each(range(10), lambda _: client.get("/"), "*")
    assert list(replies.values()) == [replace(client, pool=None).get("/")] * 10
    assert replies[0].certificate
    assert connections(server) == 2


def test_a_link_is_exercised_on_a_new_connection(server, client):
    assert client.get("/").ok
    assert client.exercise("/").ok
    assert connections(server) == 2


def test_a_connection_that_the_server_has_closed_is_no_failure(client):
    assert client.get("/last").ok
    assert client.get("/").ok


@pytest.mark.parametrize(("path", "pause"), [("/error", 0), ("/", 1.1)])
def test_a_connection_is_not_trusted_after_an_error_or_a_pause(server, client, path, pause):
    client.get(path)
    time.sleep(pause)
    assert client.get("/").ok
    assert connections(server) == 2


@pytest.mark.parametrize(
    ("path", "timeout", "error", "tries"),
    [("/drop", 30, "closed", 2), ("/drop-late", 30, "closed", 1), ("/hang", 0.5, "timeout", 1)],
)
def test_a_failure_shows_and_is_not_waited_for_twice(server, client, path, timeout, error, tries):
    assert client.get("/").ok
    assert replace(client, timeout=timeout).get(path).error == error
    assert [asked for asked, _ in server.requests].count(path) == tries


def test_a_request_that_hangs_holds_up_no_other(server, client):
    hanging = Task(lambda: client.get("/hang"))
    while not server.requests:
        time.sleep(0.01)
    assert replace(client, timeout=4).get("/").ok
    assert not hanging.wait(0)
