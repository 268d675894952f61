"""Moving the endpoint: trying the new one from this host, and finding what still uses the old."""

from __future__ import annotations

import glob
import json
import re
from collections.abc import Iterator
from contextlib import suppress

from .._errors import RefusedError
from .._formats import kubeconfig as kubeconfig_format
from .._formats import yaml_reader
from .._formats.addresses import parse_target
from .._formats.program import API_SERVER
from .._formats.source import FormatError
from .._host import health, storage
from .._host.context import Context
from .._host.journal import Contents
from .._probes import api, wire
from .._protocol import targets
from .._protocol.requests import FindUsers, Users
from . import kubeconfig
from .base import Action

KUBECONFIGS = ("/etc/kubernetes/*.conf", "/root/.kube/config", "/home/*/.kube/config", "/etc/cni/net.d/*kubeconfig")
_KINDS = {
    "ConfigMap": "/api/v1/configmaps",
    "DaemonSet": "/apis/apps/v1/daemonsets",
    "Deployment": "/apis/apps/v1/deployments",
    "StatefulSet": "/apis/apps/v1/statefulsets",
    "CronJob": "/apis/batch/v1/cronjobs",
}


class TryEndpoint(Action[targets.TryEndpoint]):
    def rehearse(self, after: Contents, *, final: bool) -> None:
        """The certificates may not have the name yet. But whatever answers there has to be of this cluster."""
        if not final:
            self._try(server_name="kubernetes")

    def run(self) -> None:
        self._try()

    def _try(self, server_name: str = "") -> None:
        path = self.target.kubeconfig
        if (text := self.read(path)) is None:
            raise RefusedError(f"cannot read {path}")
        kubeconfig.require_usable(self.context, path, text, self.target.server, server_name)


def find_users(context: Context, request: FindUsers) -> Users:
    found = [path for pattern in KUBECONFIGS for path in sorted(glob.glob(pattern)) if _server(path) in request.old]
    if request.in_cluster and context.discover().program(API_SERVER):
        found += _objects(health.api_client(context), request.old)
    return Users(found)


def _server(path: str) -> str:
    with suppress(FormatError, RefusedError, KeyError):
        url = kubeconfig_format.current(yaml_reader.load(storage.read(path) or ""))["server"].text
        return str(parse_target(url, 443)._replace(scheme=""))
    return ""


def _objects(client: wire.Client, old: list[str]) -> Iterator[str]:
    """Those that mention an old host, as a CNI's do. kubeadm's own configuration keeps it among the names."""
    hosts = "|".join(re.escape(parse_target(endpoint).host) for endpoint in old)
    mention = re.compile(rf"(?<![\w.-])(?:{hosts})(?![\w-]|\.\w)")
    for kind, path in _KINDS.items():
        for item in api.every(client, path):
            name = f"{item['metadata']['namespace']}/{item['metadata']['name']}"
            text = json.dumps(item.get("spec") or item.get("data")).replace("\\n", " ")
            if name != "kube-system/kubeadm-config" and mention.search(text):
                yield f"the {kind} {name}"
