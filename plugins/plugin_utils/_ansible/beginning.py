"""What every live run begins with: checking the variables, and deciding who reads which host."""

from __future__ import annotations

import tempfile
from collections import ChainMap
from pathlib import Path
from typing import Any, ClassVar

from ansible import constants
from ansible.inventory.manager import InventoryManager

from .._audit.settings import Settings, require_probe_limits
from .._collecting.spool import Spool
from .._common.errors import QuorateError
from .._fleet import naming
from .._proposed import folder
from .._reports import textfile
from . import mistakes
from .arguments import PROBE_LIMITS, SETTINGS, Spec, validate
from .controller_action import ControllerAction, report_folder

Hosts = dict[str, list[str]]


class Beginning(ControllerAction):
    ARGUMENTS: ClassVar[Spec] = {**SETTINGS, **PROBE_LIMITS}

    def begin(self, args: dict[str, Any], task_vars: dict[str, Any], readers: list[str]) -> dict[str, Any]:
        """Makes the spool. `readers` are the hosts of the play through which the cluster is read."""
        hosts = self._matching(args["hosts"] or self._task.get_play().hosts, task_vars["groups"])
        hostvars = {host: task_vars["hostvars"][host] for host in hosts}  # Ansible builds them at each look-up
        mistakes.warn(mistakes.defined(task_vars, *hostvars.values()))
        named = {host: variables.get("quorate_cluster") for host, variables in hostvars.items()}
        clusters = naming.split(named, task_vars["ansible_play_hosts_all"])
        if clusters and not args.get("fleet"):
            hosts, clusters = naming.only(clusters), {}
        # A fleet's settings may differ by cluster, and a mistake in one cluster's must not stop the others.
        settings = Settings()
        if not clusters:
            settings = Settings.parse(validate(SETTINGS, args))
            require_probe_limits(validate(PROBE_LIMITS, args))
            if proposed := folder.of_arguments(args):
                proposed.of_cluster("", {"": hosts})
        if "report_dir" in args:
            report_folder(args)
        if args.get("outside_view"):
            mistakes.require_library("requests", "for quorate_outside_view")
        textfile.folder(args.get("metrics_dir"))
        spool = Spool(Path(tempfile.mkdtemp(prefix="quorate-", dir=constants.DEFAULT_LOCAL_TMP)))
        spool.expect(hosts)
        spool.divide(clusters)
        if clusters or args.get("proposed"):
            spool.follow_up_mark.touch()
        playing = set(readers)
        teams = {name: [host for host in members if host in playing] for name, members in clusters.items()}
        return {
            "spool": str(spool.folder),
            "follow_up_mark": str(spool.follow_up_mark),
            "reads": _assign_fleet(clusters, teams, readers) if clusters else _assign(hosts, readers),
            "is_fleet": bool(clusters),
            "judges": {team[0]: name for name, team in teams.items() if team},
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


def _assign(hosts: list[str], readers: list[str]) -> Hosts:
    """The hosts that each reader reads: itself, and a share of those outside the play.

    A reader that reads only itself is not listed.
    """
    wanted, playing = set(hosts), set(readers)
    others = [host for host in hosts if host not in playing]
    assigned = {}
    for index, reader in enumerate(readers):
        share = others[index :: len(readers)]
        if reader not in wanted:
            assigned[reader] = share
        elif share:
            assigned[reader] = [reader, *share]
    return assigned


def _assign_fleet(clusters: Hosts, teams: Hosts, readers: list[str]) -> Hosts:
    """As `_assign`. A cluster is read through its own hosts alone, so that its own variables apply."""
    known = [name for name in clusters if name != naming.UNASSIGNED]
    busy = {host for name in known for host in teams[name]}
    plans = (_assign(clusters[name], teams[name]) for name in known)
    return {host: [] for host in readers if host not in busy} | dict(ChainMap(*plans))
