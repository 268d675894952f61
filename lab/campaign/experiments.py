"""Finding the truth about a cluster that has a fault: does it work, can it lose a host, does that host return."""

from __future__ import annotations

import time
from dataclasses import dataclass, field
from typing import Any

from lab import lifecycle, workloads
from lab.campaign import observing
from lab.campaign.fault import Fault
from lab.campaign.observing import API, Api
from lab.campaign.scoring import Cut, Truth
from lab.campaign.survey import Survey, peers
from lab.faults.journal import MANIFESTS, Journal
from lab.machines import Machine
from lab.shell import each
from lab.topology import CONTROL_PLANE, HOSTS, NODES

# Limits in seconds: first where running out would confirm the audit, then where it would be a miss.
_API_LIMITS, _WORKING_LIMITS, _FAILOVER_LIMITS, _RETURN_LIMITS = (15, 45), (20, 60), (60, 100), (45, 100)
#: Until a leader's lease has gone stale, from then until a Node has, and until a kubelet has acted on a manifest.
_RIPE, _NODE_RIPE, _POD_RIPE = 20, 40, 60
#: A kubelet renews its lease every 10 s.
_SILENT = 18
#: A program that is to count as running keeps its process for this long.
_STEADY = 2


@dataclass
class Experiments:
    api: Api
    survey: Survey
    fault: Fault
    journal: Journal
    #: Before the fault was made.
    began: float = field(default_factory=time.time)

    def ripen(self) -> None:
        """Wait until the cluster has shown that it carries on, or until a lease would have gone stale."""
        start = time.monotonic()
        if self.fault.kind == "file" and MANIFESTS in self.fault.description:
            time.sleep(_RIPE)  # a kubelet keeps the pod of a manifest that it refuses until it next reads the folder
        while self.fault.in_force and time.monotonic() - start < _RIPE:
            time.sleep(1)
            renewed = self._renewed(within=time.monotonic() - start - 1)
            hosts = self.fault.hosts or self.fault.weakened
            if renewed >= {*NODES, *workloads.LEADER_LEASES} and not self._out_of_service(hosts):
                return
        while time.monotonic() - start < _POD_RIPE and any(map(self._awaits_etcd, self.fault.hosts)):
            time.sleep(2)

    def _awaits_etcd(self, host: str) -> bool:
        """While its API server hangs for want of etcd, a kubelet takes long to start that pod from a new manifest."""
        if self.fault.program != "etcd" or not self.fault.in_force:
            return False
        machine = Machine(host)
        is_due = machine.succeeds(f"test -s {MANIFESTS}/etcd.yaml && ! pgrep -x etcd")
        return is_due and observing.starts(machine, "etcd", self.began) == (0, False)

    def ripen_nodes(self) -> bool:
        """Wait while a Node is on its way to NotReady, and tell whether one was."""
        end, waited = time.monotonic() + _NODE_RIPE, False
        while self._a_node_is_failing() and time.monotonic() < end:
            waited = True
            time.sleep(1)
        return waited

    def _renewed(self, within: float) -> set[str]:
        return {name for name, lease in self.api.leases().items() if workloads.age(lease["renewTime"]) < within}

    def _ready_nodes(self) -> set[str]:
        return {name for name, node in self.api.items("/api/v1/nodes").items() if workloads.is_ready(node)}

    def _a_node_is_failing(self) -> bool:
        renewed, broken = self._renewed(within=_SILENT), self._out_of_service(self.fault.hosts)
        if "kube-controller-manager" not in renewed:  # nothing would mark it
            return False
        return any(
            name not in renewed or "containerd is not running" in broken.get(name, []) for name in self._ready_nodes()
        )

    def _out_of_service(self, hosts: list[str]) -> dict[str, list[str]]:
        found = each(hosts, lambda host: observing.service(self.api, host, self.survey.on(host)).problems)
        return {host: problems for host, problems in zip(hosts, found) if problems}

    def run(self, report: dict[str, Any]) -> Truth:
        """The report only decides how long to wait before an answer is taken as no."""
        passed, survivability = report["verdict"] == "pass", report["survivability"]
        truth = self._now(_API_LIMITS[passed or survivability["serving"] is True], passed=passed)
        working = observing.all_checks() - set(truth.failing)
        hosts = self._hosts_to_cut() if truth.serving else self.fault.hosts[:1]
        serving = truth.serving
        for host in hosts:
            said, is_last = survivability["hosts"][host], host == hosts[-1]
            truth.cuts[host] = cut = Cut()
            self.journal.cut_power(host)
            if serving:
                patient = passed or said["survives"] is True
                checks = working & observing.all_checks([node for node in NODES if node != host])
                if checks.isdisjoint(map(observing.runs_on, NODES)):  # only this host ran the pod
                    checks.discard(observing.SERVICE)
                cut.lost = sorted(observing.failing(self.api, checks, _API_LIMITS[patient], _FAILOVER_LIMITS[patient]))
            # A host without the fault cannot be blamed for not returning to a cluster that is broken.
            is_judged = host in self.fault.hosts or not (truth.failing or host in truth.out_of_service)
            if is_last and not is_judged:
                break
            Machine(host).power_on()
            lifecycle.close_ssh_connections()
            if not is_last and API in (cut.lost or []) and hosts[-1] in self.fault.hosts:
                serving = False  # rather than wait out the outage, the changed host is rebooted during it
                continue
            problems = self._not_back(host, _RETURN_LIMITS[passed or said["returns"] is True])
            if is_judged:
                cut.not_back = problems
            if not is_last and (problems or not self._is_as_before(working, truth)):
                truth.skipped = hosts[hosts.index(host) + 1 :]
                break
        return truth

    def _now(self, api_limit: float, *, passed: bool) -> Truth:
        """Unless the audit passed, no pod is awaited on a Node that is NotReady or silent."""
        alive = self._ready_nodes() & self._renewed(within=_SILENT)
        failing = {observing.runs_on(node) for node in NODES if alive and not passed and node not in alive}
        failing |= observing.failing(self.api, observing.all_checks() - failing, api_limit, _WORKING_LIMITS[passed])
        return Truth(API not in failing, sorted(failing), self._out_of_service(list(HOSTS)))

    def _hosts_to_cut(self) -> list[str]:
        """A peer of each weakened host, and then the changed host: its reboot may cure the fault, or bring it out."""
        order = [*observing.active_hosts(self.api, self.fault.program), *HOSTS]
        hosts = []
        for group in dict.fromkeys(map(peers, self.fault.weakened)):
            hosts += [host for host in order if host in group and host not in self.fault.weakened][:1]
        hosts += self.fault.hosts[:1]
        if hosts or self.fault.weakened:
            return hosts or self.fault.weakened[:1]
        # A fault in the API is on no host. It meets a failover when the controllers' leader goes.
        return [*observing.active_hosts(self.api, "kube-controller-manager"), *CONTROL_PLANE][:1]

    def _not_back(self, host: str, limit: float) -> list[str]:
        """What keeps the host out of service, once it is in service or will not be."""
        end, pids, since = time.monotonic() + limit, set[int](), 0.0
        while True:
            time.sleep(0.5)
            found = observing.service(self.api, host, self.survey.on(host))
            if found.pids != pids:
                pids, since = found.pids, time.monotonic()
            if not found.problems and time.monotonic() - since >= _STEADY:
                return []
            if found.hopeless or time.monotonic() > end:
                return found.problems or ["its programs keep restarting"]

    def _is_as_before(self, working: set[str], truth: Truth) -> bool:
        if observing.failing(self.api, working, _API_LIMITS[1], _FAILOVER_LIMITS[0]):
            return False
        end = time.monotonic() + _RETURN_LIMITS[0]
        while self._out_of_service([host for host in HOSTS if host not in truth.out_of_service]):
            if time.monotonic() > end:
                return False
            time.sleep(0.5)
        return True
