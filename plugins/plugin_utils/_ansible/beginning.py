"""What every live run begins with: checking the variables, and deciding who reads which host."""

from __future__ import annotations

import tempfile
from pathlib import Path
from typing import Any

from ansible import constants
from ansible.inventory.manager import InventoryManager

from .._errors import QuorateError
from .._settings import Settings
from .._spool import Spool
from .._thresholds import number
from .controller_action import ControllerAction, report_folder


class Beginning(ControllerAction):
    def begin(self, args: dict[str, Any], task_vars: dict[str, Any], readers: list[str]) -> dict[str, Any]:
        settings = Settings.parse(args)
        if not number("quorate_timeout", args["timeout"]):
            raise QuorateError("quorate_timeout must be above 0")
        for name in ("log_minutes", "log_mib"):
            number(f"quorate_{name}", args.get(name, 0))
        hosts = self._matching(args["hosts"] or self._task.get_play().hosts, task_vars["groups"])
        hosts = [host for host in hosts if host not in args.get("without", [])]
        if "report_dir" in args:
            report_folder(args)
        spool = Spool(Path(tempfile.mkdtemp(prefix="quorate-", dir=constants.DEFAULT_LOCAL_TMP)))
        spool.expect(hosts)
        return {
            "spool": str(spool.folder),
            "visits": _visits(hosts, readers),
            "etcd_hash_max_mib": settings.thresholds.etcd_hash_max_mib,
        }

    def _matching(self, pattern: Any, groups: dict[str, list[str]]) -> list[str]:
        """The pattern's hosts, whatever --limit says."""
        inventory = InventoryManager(self._loader, parse=False)
        for group, members in groups.items():
            inventory.add_group(group)
            for member in members:
                inventory.add_host(member, group=group)
        known = set(groups["all"])
        hosts = [str(host.name) for host in inventory.get_hosts(pattern) if host.name in known]
        if not known:
            raise QuorateError("the inventory has no hosts, so there is no control plane to audit. Pass one with -i.")
        if not hosts:
            raise QuorateError(f"quorate_hosts: {pattern!r} matches no host, so there is no control plane to audit")
        return hosts


def _visits(hosts: list[str], batch: list[str]) -> dict[str, list[str]]:
    """A host in the play reads itself. The others are shared out among those, and only such exceptions are listed."""
    wanted, playing = set(hosts), set(batch)
    others = [host for host in hosts if host not in playing]
    plan = {host: [host] * (host in wanted) + others[index :: len(batch)] for index, host in enumerate(batch)}
    return {host: visits for host, visits in plan.items() if visits != [host]}
