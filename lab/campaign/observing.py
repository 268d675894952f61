"""What the cluster and its hosts really do. None of the collection's code takes part."""

from __future__ import annotations

import json
import re
import time
import uuid
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from http.client import HTTPException
from typing import Any

import yaml

from lab import cluster, workloads
from lab.campaign.survey import LISTENERS, Program, listeners
from lab.clients import Administrator
from lab.machines import Machine
from lab.shell import LabError, each
from lab.templates import config
from lab.topology import BALANCERS, CLUSTER_DNS, CONTROL_PLANE, ENDPOINT, NODES

API = "the API serves an administrator"
SERVICE = "a Service leads to the new pods"
_DEPLOYMENTS = "/apis/apps/v1/namespaces/kube-system/deployments"
_PODS = "/api/v1/namespaces/kube-system/pods"
_SLICES = "/apis/discovery.k8s.io/v1/namespaces/kube-system/endpointslices"
#: A container that has been started this often since the boot is in a crash loop.
_CRASH_LOOP = 5


class Api:
    """The API through the shared endpoint. The calling thread has to be on the lab's bridge."""

    def __init__(self) -> None:
        self._admin = Administrator()

    def call(self, path: str, body: object = None, method: str = "") -> Any:
        """The answer, or None if there is none or it is an error."""
        try:
            with self._admin.open(path, 2, json.dumps(body) if body else None, method) as reply:
                return json.load(reply) if reply.status < 300 else None
        except (OSError, HTTPException, ValueError):
            return None

    def serves(self) -> bool:
        """Enough new connections in a row to meet every backend twice."""
        return all(self.call("/api/v1/namespaces/default") for _ in range(6))

    def items(self, path: str) -> dict[str, Any]:
        return {item["metadata"]["name"]: item for item in (self.call(path) or {"items": []})["items"]}

    def leases(self) -> dict[str, Any]:
        return {name: lease["spec"] for name, lease in self.items("/apis/coordination.k8s.io/v1/leases").items()}


def all_checks(nodes: Collection[str] = NODES) -> set[str]:
    return {API, SERVICE, *(check for node in nodes for check in _checks_of(node))}


def runs_on(node: str) -> str:
    return f"a new Deployment runs on {node}"


def _checks_of(node: str) -> tuple[str, str, str]:
    return runs_on(node), f"DNS resolves on {node}", f"the endpoint answers {node}"


def failing(api: Api, checks: set[str], api_limit: float, limit: float) -> set[str]:
    """The checks that did not pass once in time. Reaching the API has a shorter limit than the rest."""
    start, waiting = time.monotonic(), set(checks)
    nodes = [node for node in NODES if runs_on(node) in checks]
    endpoints = {_checks_of(node)[2] for node in NODES}
    unreachable = set() if nodes else waiting & {SERVICE}  # there will be no pod
    waiting -= unreachable
    with _deployment(api, nodes) as running:
        while waiting and time.monotonic() - start < (api_limit if API in waiting or waiting <= endpoints else limit):
            if API in waiting and api.serves():
                waiting.remove(API)
            if API not in waiting:
                waiting -= next(running)
            for passed in each(NODES, partial(_passed_on, waiting)):
                waiting -= passed
            time.sleep(0.3 if waiting else 0)
    return waiting | unreachable


def _passed_on(waiting: set[str], node: str) -> set[str]:
    _, dns, endpoint = _checks_of(node)
    scripts = {
        dns: f"timeout 0.5 busybox nslookup -type=a kubernetes.default.svc.cluster.local {CLUSTER_DNS}",
        endpoint: f"curl -sk --max-time 1 https://{ENDPOINT}/version",
    }
    return {check for check, script in scripts.items() if check in waiting and Machine(node).succeeds(script)}


@contextmanager
def _deployment(api: Api, nodes: list[str]) -> Iterator[Iterator[set[str]]]:
    """A Deployment with a pod for each of the nodes. Each `next` gives the checks that it passes by now."""
    name = f"trial-{uuid.uuid4().hex[:8]}"
    deployment = yaml.safe_load(config("trial.yaml", trial=name, replicas=len(nodes), nodes=json.dumps(nodes)))

    def running() -> Iterator[set[str]]:
        while not (nodes and (api.call(f"{_DEPLOYMENTS}/{name}") or api.call(_DEPLOYMENTS, deployment))):
            yield set()
        while True:
            pods = api.items(f"{_PODS}?labelSelector=trial={name}")
            passed = {runs_on(pod["spec"]["nodeName"]) for pod in pods.values() if workloads.is_ready(pod)}
            yield passed if pods.keys().isdisjoint(_behind_service(api)) else {*passed, SERVICE}

    try:
        yield running()
    finally:
        remove_deployments(api)


def add_service(api: Api) -> None:
    """For the trials' pods. It is made before a fault, so that only its endpoints have to be written under one."""
    service = {"metadata": {"name": "trial"}, "spec": {"selector": {"app": "trial"}, "ports": [{"port": 80}]}}
    api.call("/api/v1/namespaces/kube-system/services", service)


def _behind_service(api: Api) -> list[str]:
    slices = api.items(f"{_SLICES}?labelSelector=kubernetes.io/service-name=trial").values()
    return [endpoint["targetRef"]["name"] for one in slices for endpoint in one["endpoints"] or []]


def remove_deployments(api: Api) -> None:
    if api.call(f"{_DEPLOYMENTS}?labelSelector=trial", method="DELETE"):
        for path in (_DEPLOYMENTS.replace("deployments", "replicasets"), _PODS):
            api.call(f"{path}?labelSelector=trial", method="DELETE")


@dataclass
class Service:
    """How far a host is in service."""

    problems: list[str] = field(default_factory=list)
    #: Whether waiting cannot help: systemd has given up, an image cannot be pulled, or a program keeps dying.
    hopeless: bool = False
    pids: set[int] = field(default_factory=set)


def service(api: Api, host: str, programs: list[Program]) -> Service:
    """Whether the programs that the healthy host ran are running, listening and healthy, and its Node is Ready."""
    machine = Machine(host)
    urls = {program.name: program.health_url for program in programs if program.health_url}
    asked = "".join(f"(curl -fsk -o /dev/null --max-time 1 '{url}' && echo {name}) & " for name, url in urls.items())
    if host in BALANCERS:
        asked += "(curl -sk -o /dev/null --max-time 2 https://127.0.0.1:6443/version && echo proxy) & "
    try:
        printed = machine.run(f"ps -eo pid=,stat=,comm=; echo ==; {LISTENERS}; echo ==; {asked} wait")
    except LabError:
        return Service([f"{host} is not running"])
    processes, sockets, healthy = (part.strip() for part in printed.split("==\n"))
    alive = [(int(row[0]), row[2]) for row in map(str.split, processes.splitlines()) if row[1][0] not in "TZ"]
    found = Service()
    for program in programs:
        pids = {pid for pid, name in alive if name == program.name[:15]}
        owners = [(pid, port) for pid, port, _ in listeners(sockets) if pid in pids]
        found.pids |= {pid for pid, _ in owners}
        closed = set(program.public_ports if program.unit else program.ports) - {port for _, port in owners}
        if not pids:
            found.problems.append(f"{program.name} is not running")
            found.hopeless = found.hopeless or _has_given_up(machine, program)
        elif closed:
            found.problems.append(f"{program.name} does not listen on {', '.join(sorted(closed))}")
        elif program.health_url and program.name not in healthy.split():
            found.problems.append(f"{program.name} is not healthy")
    if host in BALANCERS and "proxy" not in healthy:
        found.problems.append("the proxy reaches no API server")
    if host in NODES and not _is_ready(api, machine):
        found.problems.append("its Node is not Ready")
    return found


def starts(machine: Machine, name: str, since: float = 0) -> tuple[int, bool]:
    """How often a container was made since the boot or some time, and whether its image could not be pulled."""
    logged = machine.attempt(f"journalctl -b -u containerd -o cat --since @{since:.0f}").stdout
    made = re.findall(rf"Name:{name},Attempt.*returns container id", logged)
    return len(made), bool(re.search(rf"PullImage \S+/{name}:\S+ failed", logged))


def _has_given_up(machine: Machine, program: Program) -> bool:
    if not program.unit:
        count, is_unpullable = starts(machine, program.name)
        return count >= _CRASH_LOOP or is_unpullable
    shown = machine.attempt(f"systemctl show {program.unit} -p ActiveState -p NRestarts -p Job").stdout
    unit = dict(re.findall(r"(\w+)=(.*)", shown))
    idle = unit.get("ActiveState") in ("inactive", "failed") and not unit.get("Job")
    return int(unit.get("NRestarts", 0)) >= 2 or (idle and machine.succeeds("systemctl is-active multi-user.target"))


def _is_ready(api: Api, machine: Machine) -> bool:
    node = api.call(f"/api/v1/nodes/{machine.name}")
    return bool(node) and workloads.is_ready(node) and node["status"]["nodeInfo"]["bootID"] == machine.boot_id


def active_hosts(api: Api, program: str) -> list[str]:
    """Where a loss forces a failover: the holder of the program's lease, etcd's leader, and the VIP's holder."""
    holder = api.leases().get(program, {}).get("holderIdentity", "").partition("_")[0]
    leaders = []
    for name in CONTROL_PLANE:
        with suppress(LabError):
            Machine(name).run("curl -s --max-time 1 http://127.0.0.1:2381/metrics | grep -x 'etcd_server_is_leader 1'")
            leaders.append(name)
    return [*filter(None, [holder]), *leaders, *cluster.vip_holders()]
