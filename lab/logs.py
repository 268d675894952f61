"""The hosts' real logs, gathered as for a support case."""

from __future__ import annotations

import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from lab.machines import Machine
from lab.shell import each
from lab.topology import HOSTS


def save(folder: Path, since: float) -> Path:
    """For each running host, its journal and its containers' output from that time on. The names tell nothing."""
    stamp = time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(since))
    scripts = {
        "a.txt": f"journalctl --since @{since:.0f} --no-pager",
        "b.txt": f"cat /var/log/pods/*/*/*.log 2>/dev/null | awk '$1 >= \"{stamp}\"' | sort -s -k1,1",
    }

    def gather(host: str) -> None:
        (folder / host).mkdir(parents=True, exist_ok=True)
        for name, script in scripts.items():
            (folder / host / name).write_text(Machine(host).attempt(script).stdout)

    each([host for host in HOSTS if Machine(host).running], gather)
    return folder


def plain_client_of_old_etcd(host: str) -> str:
    """What etcdctl says when it speaks plain HTTP to an etcd 3.3 with TLS. Today's etcd just hangs up."""
    pki, old, url = "/etc/kubernetes/pki/etcd", "/opt/old-etcd", "127.0.0.1:12379"
    server = (
        f"{old}/etcd --data-dir $data --cert-file {pki}/server.crt --key-file {pki}/server.key "
        f"--listen-client-urls https://{url} --advertise-client-urls https://{url} "
        "--listen-peer-urls http://127.0.0.1:12380"
    )
    return Machine(host).run(
        f"data=$(mktemp -d); {server} >/dev/null 2>&1 & pid=$!; trap 'kill -9 $pid; rm -rf $data' EXIT; "
        f"timeout 30 sh -c 'until curl -sk -m 1 https://{url}/version >/dev/null; do sleep 0.2; done'; "
        f"{old}/etcdctl --endpoints http://{url} ls 2>&1 || true"
    )


@contextmanager
def verbose(host: str) -> Iterator[None]:
    """The API server logs handshake errors only at --v=5, which it can be told while it runs."""
    level = "echo -n {} | kubectl -s https://$(hostname):6443 replace --validate=false --raw /debug/flags/v -f -"
    Machine(host).run(level.format(5))
    try:
        yield
    finally:
        Machine(host).run(level.format(0))
