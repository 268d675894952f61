"""The variables of upgrade, checked before any host is contacted."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from ..._common.errors import QuorateError, unknown_name
from ..._model import candidates
from ..._model.apiservers import Version

#: What `quorate_upgrade_accept` can let pass.
LOCAL_EDITS, REMOVED_APIS, OLD_ETCD = "local-edits", "removed-apis", "old-etcd"
_ACCEPTABLE = (LOCAL_EDITS, REMOVED_APIS, OLD_ETCD)
_SECTIONS = ("apiVersion", "kind", "apply", "node", "timeouts")


@dataclass(frozen=True)
class Asked:
    version: Version
    binaries_dir: str
    #: A whole UpgradeConfiguration.
    configuration: dict[str, Any]
    #: For each drain. 0 for none.
    drain_seconds: float
    #: A number of workers, or a share of them.
    batch: str
    accepted: list[str]

    @classmethod
    def parse(cls, given: Mapping[str, object], drain_seconds: float) -> Asked:
        if not (version := re.fullmatch(r"v?(1)\.(\d+)\.(\d+)", str(given["version"]).strip())):
            raise QuorateError(f"quorate_version must be a full version, such as 1.34.3, and is {given['version']!r}")
        folder, batch = str(given["binaries_dir"] or ""), str(given["batch"])
        if folder and not folder.startswith("/"):
            raise QuorateError(f"quorate_binaries_dir must be an absolute path on the nodes, and is {folder!r}")
        if not re.fullmatch(r"[1-9]\d*%?", batch):
            raise QuorateError(
                f"quorate_upgrade_batch must be a number of workers or a share, such as 20%, and is {batch!r}"
            )
        accepted = candidates.names("quorate_upgrade_accept", given["accept"])
        for name in accepted:
            if name not in _ACCEPTABLE:
                raise unknown_name("quorate_upgrade_accept", name, _ACCEPTABLE)
        numbers = int(version[1]), int(version[2]), int(version[3])
        return cls(numbers, folder, _configuration(given["configuration"] or {}), drain_seconds, batch, accepted)

    @property
    def text(self) -> str:
        return spelled(self.version)

    def batch_size(self, workers: int) -> int:
        return math.ceil(workers * int(self.batch[:-1]) / 100) or 1 if self.batch.endswith("%") else int(self.batch)

    def skips(self, phase: str) -> bool:
        """Whether kubeadm is told to skip the phase, or all of its kind. The last node's command does the add-ons."""
        lists = (self.configuration.get(command, {}).get("skipPhases") or [] for command in ("apply", "node"))
        return any(name in (phase, phase.partition("/")[0]) for names in lists for name in names)

    def patches(self, command: str) -> str:
        """The folder that is named for the command, or else for the other."""
        named = (
            self.configuration.get(name, {}).get("patches", {}).get("directory") for name in (command, "apply", "node")
        )
        return next(filter(None, named), "")


def spelled(version: tuple[int, ...]) -> str:
    return ".".join(map(str, version))


def _configuration(given: object) -> dict[str, Any]:
    """Only its shape is checked here. kubeadm judges the rest."""
    if not isinstance(given, Mapping):
        raise QuorateError("quorate_upgrade_configuration must be a mapping, as kubeadm's UpgradeConfiguration is")
    for key in given:
        if key in ("patches", "skipPhases", "ignorePreflightErrors", "imagePullPolicy", "etcdUpgrade"):
            raise QuorateError(f"quorate_upgrade_configuration: {key} belongs under `apply`, and under `node`")
        if key not in _SECTIONS:
            raise unknown_name("quorate_upgrade_configuration", key, _SECTIONS)
    for command in ("apply", "node"):
        section = given.get(command, {})
        if not isinstance(section, Mapping) or not isinstance(section.get("patches", {}), Mapping):
            raise QuorateError(f"{command} in quorate_upgrade_configuration, and its patches, must be mappings")
        if section.get("dryRun"):
            raise QuorateError("quorate_upgrade_configuration: use --check, and not dryRun")
    return {"apiVersion": "kubeadm.k8s.io/v1beta4", "kind": "UpgradeConfiguration", **given}
