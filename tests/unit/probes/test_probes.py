"""The probes' behaviour at the edges. The Molecule scenarios run them against the real programs."""

import os
import socket
import threading

import pytest

from plugins.module_utils._formats.addresses import Target
from plugins.module_utils._formats.redaction import digester
from plugins.module_utils._probes import files, node, processes, proxies, restarts, wire
from plugins.module_utils._probes.reading import MAX_BYTES
from plugins.module_utils._probes.session import Session, Task
from plugins.module_utils._proxies.registry import kind_of
from tests.support import pki
from tests.support.files import write


@pytest.mark.parametrize(
    ("answer", "tls", "error"),
    [
        (None, True, "timeout"),
        (b"", True, "closed"),
        (b"HTTP/1.0 400 No\r\n\r\n", True, "plaintext"),
        (b"SSH-2.0\r\n", False, "garbled"),
    ],
)
def test_how_a_request_can_go_wrong(answer, tls, error):
    def serve():
        with server.accept()[0] as connection:
            connection.recv(65536)
            connection.sendall(answer)

    with socket.create_server(("127.0.0.1", 0)) as server:
        if answer is not None:
            threading.Thread(target=serve, daemon=True).start()
        client = wire.Client(
            Target(*server.getsockname()), 0.2 if answer is None else 30, wire.context() if tls else None
        )
        assert client.get("/").error == error
    assert client.get("/").error == "refused"


@pytest.mark.parametrize("memfd", [True, False])
def test_an_embedded_key_is_loaded_without_a_file(monkeypatch, memfd):
    if not memfd:
        monkeypatch.delattr(os, "memfd_create")
    pair = pki.issue("a")
    assert wire.context_from_text(pair.pem, pair.key_pem)
    with pytest.raises(OSError, match="KEY_VALUES_MISMATCH"):
        wire.context_from_text(pair.pem, pki.issue("b").key_pem)


def test_a_probe_that_hangs_or_crashes_becomes_a_gap():
    session, release = Session(0.05), threading.Event()
    assert session.result(Task(release.wait), "etcd-*", "waiting") is None
    release.set()
    crashed = Task(lambda: int("s3cret"))
    assert crashed.wait(30)
    assert session.result(crashed, "lb-*", "parsing") is None
    assert [gap["reason"] for gap in session.gaps] == ["waiting did not end within 0.3 s", "parsing failed: ValueError"]


def test_files_that_cannot_be_read(tmp_path):
    session = Session(1)
    live = files.LiveFiles(session, digester(b""))
    write(tmp_path, {"big": b"#" * (MAX_BYTES + 1), "binary": b"\x7fELF\0\0\0\0\1\2", ".hidden": "", "folder/x": ""})
    os.mkfifo(tmp_path / "pipe")
    found = {os.path.basename(path): live.record(path, "haproxy") for path in live.expand(f"{tmp_path}/*")}
    assert {name: record.get("unreadable") or record["problem"]["message"] for name, record in found.items()} == {
        "big": "larger than 8 MiB",
        "binary": "it is not text",
        "pipe": "not a regular file",
    }
    assert live.record(f"{tmp_path}/gone", "pem")["missing"]
    assert len(session.gaps) == 2
    assert not live.exists(f"{tmp_path}/gone", "pem")
    assert not live.exists(f"{tmp_path}/optional", "pem")
    assert [os.path.basename(path) for path, record in live.records.items() if record.get("missing")] == ["gone"]


def test_only_the_hosts_own_daemons_count(tmp_path):
    def process(pid, name, net="net:[1]", cgroup="/system.slice/x.service", uid=0):
        stat = f"{pid} ({name}) " + "0 " * 30
        contents = {"comm": name, "cmdline": f"{name}\0--token=abc\0", "cgroup": f"0::{cgroup}\n", "stat": stat}
        write(tmp_path / str(pid), {**contents, "status": f"Uid:\t{uid}\t{uid}\nNSpid:\t1\n", "ns/x": ""})
        (tmp_path / str(pid) / "ns/net").symlink_to(net)

    process("self", "python3")
    process(10, "haproxy")
    process(11, "haproxy", net="net:[2]")
    process(12, "haproxy", cgroup="/user.slice/user-1000.slice/session-1.scope", uid=1000)
    process(13, "kube-controller")
    assert [
        (found["pid"], found["component"], found["argv"][1], found["unit"]) for found in processes.scan(str(tmp_path))
    ] == [
        (10, "haproxy", "--token=REDACTED", "x.service"),
        (13, "kube-controller-manager", "--token=REDACTED", "x.service"),
    ]


def test_a_daemons_complaint_quotes_no_secret():
    output = "[NOTICE] (7) : version\n[ALERT]    (7) : config : parsing [/h.cfg:9] : 'stats' doesn't take 'hunter2'.\n"
    assert proxies.first_complaint(kind_of("haproxy"), "stats auth REDACTED", output) == {
        "message": "config : parsing [/h.cfg:9] : 'stats' doesn't take REDACTED.",
        "file": "/h.cfg",
        "line": 9,
    }


def test_restarts(tmp_path):
    logs = {"9.log": "2030-01-01T01:00:00.5+01:00 stderr F a", "10.log": '{"log":"a","time":"2030-01-01T00:01:00Z"}'}
    write(tmp_path / "kube-system_etcd-cp1_abc/etcd", logs)
    assert restarts.read(0, str(tmp_path)) == {"etcd": {"restarts": 10, "starts": [1893456000, 1893456060]}}
    assert restarts.read(1893456030, str(tmp_path))["etcd"]["starts"] == [1893456060]  # a boot lies between them


def test_a_runtime_is_silent_only_if_it_takes_the_connection_and_never_answers(tmp_path):
    path = str(tmp_path / "runtime.sock")
    with socket.socket(socket.AF_UNIX) as server:
        server.bind(path)
        assert not node.is_silent(path, 0.2)
        server.listen()
        answering = Task(lambda: server.accept()[0].send(b"settings"))
        assert not node.is_silent(path, 5)
        assert answering.wait(5)
        assert node.is_silent(path, 0.2)
