"""Taking a node out of the control plane: its pods, its member and its Node. Each may be done twice."""

from __future__ import annotations

import glob
import os
import shutil
import signal
from contextlib import suppress
from urllib.parse import quote

from .._edits.draft import RefusedError
from .._etcd import membership
from .._formats.program import API_SERVER, CONTROL_PLANE, ETCD
from .._probes import apiserver, wire
from .._probes.joining import PKI, run
from . import journal, storage
from .base import Baseline, Change, Context, require, wait_until
from .journal import Contents

#: What the kubelet would give a pod.
_GRACE_SECONDS = 30
_PAIRS = (
    "apiserver",
    "apiserver-*-client",
    "front-proxy-client",
    "etcd/server",
    "etcd/peer",
    "etcd/healthcheck-client",
)
#: What makes the host this node. CAs, and files that kubeadm would not bring back, stay where they are.
_IDENTITY = (
    *(f"/etc/kubernetes/{name}.conf" for name in ("admin", "super-admin", "controller-manager", "scheduler")),
    "/etc/kubernetes/*kubelet.conf",
    "/var/lib/kubelet/pki",
    *(f"{PKI}/{stem}.{ending}" for stem in _PAIRS for ending in ("crt", "key")),
)


class Deed(Change):
    """A step that edits no file, and has no way back."""

    def draft(self) -> Contents:
        return {}


def api_client(context: Context) -> wire.Client:
    host = context.visit()
    if not (program := host.program(API_SERVER)):
        raise RefusedError("this host has no API server")
    return apiserver.connect(host, program, context.kubeconfig)


class RemoveMember(Deed):
    def activate(self, baseline: Baseline) -> None:
        membership.ensure(self.context, {"state": "absent", "id": self.subject["id"], "peer_url": None}, check=False)


class DeleteNode(Deed):
    def _delete(self, query: str) -> None:
        name = self.subject["name"]
        reply = api_client(self.context).send("DELETE", f"/api/v1/nodes/{quote(name, safe='')}{query}", None, {})
        if not reply.ok and reply.status != 404:
            raise RefusedError(f"cannot delete the Node {name}: {reply.explain()}")

    def rehearse(self, after: Contents, *, final: bool) -> None:
        self._delete("?dryRun=All")

    def activate(self, baseline: Baseline) -> None:
        self._delete("")


class Retire(Deed):
    """First the programs that serve clients. Once the member is out, all the rest. Nothing is deleted."""

    def activate(self, baseline: Baseline) -> None:
        everything = self.subject["everything"]
        components = [name for name in (*CONTROL_PLANE, "kube-vip") if everything or name != ETCD]
        etcd = self.host.configured.get(ETCD)
        if native := [
            name
            for name in components
            if name in self.host.running and not self.host.processes_of(name)[0]["contained"]
        ]:
            raise RefusedError(f"{native[0]} is not a static pod here; stop and disable it first")
        data = (etcd and etcd.file_of("data-dir")) or self.subject["data"]
        # A kubelet that has never reached the API ends no pod, so it is stopped, and the programs are told directly.
        if error := run(self.context.patience, "systemctl", "disable", "--now", "kubelet").get("error"):
            raise RefusedError(f"cannot stop the kubelet: {error}")
        for program in filter(None, map(self.host.configured.get, components)):
            self._move(program.file or "")
        self._signal(components, signal.SIGTERM)
        if wait_until(lambda: self._still_running(components), _GRACE_SECONDS):
            self._signal(components, signal.SIGKILL)
        require(lambda: self._still_running(components), _GRACE_SECONDS, steady=1)
        if everything:
            for path in [f"{data}/member", *(path for pattern in _IDENTITY for path in glob.glob(pattern))]:
                self._move(path)
            self.context.notes.append(f"its data, manifests and certificates are in {self._aside}")

    @property
    def _aside(self) -> str:
        return os.path.join(journal.FOLDER, "retired", self.context.run)

    def _move(self, path: str) -> None:
        if os.path.lexists(path):
            storage.private_folder(os.path.dirname(self._aside + path))
            shutil.move(path, self._aside + path)

    def _signal(self, components: list[str], number: int) -> None:
        for process in self.context.visit().processes:
            if process["component"] in components and process["contained"]:
                with suppress(ProcessLookupError):
                    os.kill(process["pid"], number)

    def _still_running(self, components: list[str]) -> str | None:
        host = self.context.visit()
        return next((f"{name} is still running" for name in components if host.processes_of(name)), None)
