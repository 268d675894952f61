"""Upgrading one node: kubeadm's part, and then the kubelet."""

from __future__ import annotations

import copy
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager

from .._errors import RefusedError
from .._formats.program import API_SERVER, CONTROL_PLANE
from .._host import health, journal, kubeadm, kubelet, lease, packages, services, storage
from .._host.context import Context
from .._host.service_endpoint import RECONCILER
from .._probes import patches
from .._protocol import targets
from .._protocol.names import UNLISTED
from .base import Action
from .component import last_words

#: kubeadm applies patches in the order of their names.
_OUR_PATCH = f"{API_SERVER}zzz-quorate+json.json"
#: A new kubelet may give every static pod a new id. It ends the old ones some seconds after it has reached the API.
_SETTLE_SECONDS = 10


def kubelet_programs(context: Context) -> list[str]:
    return ["kubelet", "kubectl"] if context.system.which("kubectl") else ["kubelet"]


@contextmanager
def gathered_patches(context: Context, named: str) -> Iterator[str]:
    """A temporary folder with this host's patches: those in the named folder, or else in the usual ones."""
    if named and not os.path.isdir(named):
        raise RefusedError(f"quorate_upgrade_configuration: this host has no folder {named}")
    with storage.temporary_folder(context.system, os.path.dirname(lease.FOLDER)) as folder:
        for path in patches.files(named):
            storage.write(context.system, os.path.join(folder, os.path.basename(path)), storage.read(path))
        yield folder


class KubeadmUpgrade(Action[targets.KubeadmUpgrade]):
    def run(self) -> None:
        context, target = self.context, self.target
        packages.source(context, target.version, target.binaries_dir).install(["kubeadm"])
        configuration = copy.deepcopy(target.configuration)
        section = configuration.setdefault(target.command, {})
        with gathered_patches(context, section.get("patches", {}).get("directory", "")) as folder:
            if any(entry.kind == UNLISTED for entry in journal.entries()):  # it stays so until its kubelet is done
                addition = {"op": "add", "path": "/spec/containers/0/command/-", "value": f"--{RECONCILER}=none"}
                storage.write(self.system, os.path.join(folder, _OUR_PATCH), json.dumps([addition]))
            section["patches"] = {"directory": folder}
            arguments = f"upgrade apply v{target.version} --yes" if target.command == "apply" else "upgrade node"
            kubeadm.run(context, targets.KUBEADM_SECONDS, arguments, json.dumps(configuration))
        running = [name for name in CONTROL_PLANE if name in self.host.configured]
        context.require(lambda: health.first_problem(context, running), context.ready_timeout, steady=1)


class UpgradeKubelet(Action[targets.UpgradeKubelet]):
    def run(self) -> None:
        context, names = self.context, kubelet_programs(self.context)
        source = packages.source(context, self.target.version, self.target.binaries_dir)
        baseline = kubelet.observe(context, self.host)
        with source.way_back(["kubelet"]) as earlier:
            source.install(names)
            try:
                self._restart(baseline)
            except RefusedError as error:
                reason = f"{error}{last_words(context)}"
                try:
                    earlier.install(["kubelet"])
                    self._restart(baseline)
                except RefusedError as second:
                    raise RefusedError(f"{reason}. Putting {earlier.version} back failed too: {second}") from None
                raise RefusedError(f"{reason}. The kubelet {earlier.version} was put back") from None

    def _restart(self, baseline: kubelet.KubeletBaseline) -> None:
        context, pods = self.context, [name for name in CONTROL_PLANE if name in self.host.configured]
        services.systemctl(context, "daemon-reload")
        kubelet.restart(context, baseline)
        seen: list[int] = []

        def problem() -> str | None:
            earlier, seen[:] = seen[:], [one["pid"] for one in self.system.processes() if one["component"] in pods]
            return health.first_problem(context, pods) or (
                "its static pods keep restarting" if seen != earlier else None
            )

        context.require(problem, context.ready_timeout, steady=_SETTLE_SECONDS if pods else 0)
