"""Which machines can be lost: the `survivability` part of the report."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from itertools import combinations
from math import comb

from ...module_utils._probes.reading import BECOME
from .._findings.finding import NotChecked
from .._findings.report import HostLoss, Loss, RiskEntry, Survivability
from .._model import candidates, work
from .._model.cluster import Cluster
from .._model.hosts import Host
from .._model.outcome import Outcome, every, no, some, unknown, unproved
from .._rules.judging import Judgement
from . import audience, returning
from .damage import Damage
from .routes import Routes
from .workings import Workings

#: Sets of hosts of one size that are tried at most. Seven control-plane nodes with external etcd stay far below it.
MAX_SETS = 50_000
MAX_SETS_LISTED = 50


class Simulation:
    """Works out whether the clients are still served when a set of hosts is lost."""

    def __init__(self, cluster: Cluster, damage: Damage) -> None:
        self.cluster = cluster
        self._damage = damage
        carrying = {"api-server", "etcd", "load-balancer", "vip"}
        #: The hosts that other hosts depend on.
        self.infrastructure = [host for host in cluster.hosts if carrying & set(cluster.roles(host))]
        self._carrying = frozenset(self.infrastructure)
        self._routes: dict[frozenset[Host], tuple[Routes, dict[int, Outcome]]] = {}
        self.workings = Workings(cluster, damage)
        self.groups = audience.groups(cluster, set(self.infrastructure), damage)
        now = [(group, self._client_outcome(frozenset(), index)) for index, group in enumerate(self.groups)]
        # A node whose own API server is already out has lost its local clients. No further loss is to blame for those.
        now = [(group, outcome) for group, outcome in now if not (self._is_local(group) and outcome.ok is False)]
        broken = [] if damage.stopped else self._broken(now)  # what a drill would break is not broken already
        #: Why some clients fail already, while others are served. They are left out of every other answer.
        self.unserved = [reason for group, outcome in now if group in broken for reason in outcome.reasons]
        gone = {group.example.target for group in broken}
        self.groups = [
            group
            for group, _ in now
            if group not in broken and not (group.labels == [audience.OUTSIDER] and group.example.target in gone)
        ]
        self._routes.clear()

    def _broken(self, now: list[tuple[audience.Group, Outcome]]) -> list[audience.Group]:
        """The clients that fail, if the endpoint serves some host. Otherwise it is the endpoint that fails."""
        shared = (outcome for g, outcome in now if g.hosts != {None} and not self.cluster.direct_api(g.example))
        if not any(outcome.ok is not False for outcome in shared):
            return []
        return [group for group, outcome in now if outcome.ok is False]

    def _is_local(self, group: audience.Group) -> bool:
        api = self.cluster.direct_api(group.example)
        return bool(api and group.hosts == {api.host})

    def _routes_without(self, lost: frozenset[Host]) -> tuple[Routes, dict[int, Outcome]]:
        key = lost & self._carrying
        if key not in self._routes:
            self._routes[key] = (Routes(self.cluster, key, self._damage), {})
        return self._routes[key]

    def _client_outcome(self, lost: frozenset[Host], index: int) -> Outcome:
        (routes, known), group = self._routes_without(lost), self.groups[index]
        if index not in known:
            outcome = routes.client(group.example)
            if group.cut_off and outcome.ok is not False:
                outcome = no(group.cut_off)
            known[index] = outcome.within(str(group)) if outcome.ok is False else outcome
        return known[index]

    def serves(self, lost: frozenset[Host]) -> Outcome:
        """Whether every client that is left is served."""
        servers = self._routes_without(lost)[0].servers
        if servers.quorum.ok is False:
            return servers.quorum
        outcomes = [
            self._client_outcome(lost, index) for index, group in enumerate(self.groups) if not group.hosts <= lost
        ]
        untried = sorted(host.key for group in self.groups for host in group.untried - lost)
        outcomes += [unproved(f"the kubelet on {host}: it has not run with the proposed files") for host in untried]
        if not any(None in group.hosts or not self._is_local(group) for group in self.groups):
            outcomes.append(unknown("the address that clients use"))
        apis = list(self.cluster.apiservers.values())
        anywhere = some(map(servers.ready, apis)) if apis else unknown("the API servers")
        if anywhere.ok is False and (self.cluster.nodes is None and len(apis) == 1):
            anywhere = unknown("whether there are other API servers")
        result = every(outcomes)
        return result if result.ok is False else every([result, anywhere])

    def works(self, lost: frozenset[Host]) -> Outcome:
        """Whether they are served, and the control plane still does its work."""
        served = self.serves(lost)
        return served if served.ok is False else every([served, self.workings.go_on(lost)])

    def spares(self, host: Host) -> Outcome:
        """Whether the loss of a host makes nothing worse. What is already broken or unknown does not count."""
        lost = frozenset([host])
        pairs = [(self._routes_without(frozenset())[0].servers.quorum, self._routes_without(lost)[0].servers.quorum)]
        others = (index for index, group in enumerate(self.groups) if not group.hosts <= lost)
        pairs += [(self._client_outcome(frozenset(), index), self._client_outcome(lost, index)) for index in others]
        return every(after for before, after in pairs if before.ok not in (False, after.ok))

    def tolerance(self) -> tuple[int | None, list[list[str]], list[str]]:
        """How many arbitrary hosts can go, the smallest sets whose loss is an outage, and what is missing to tell."""
        needed = {*self.infrastructure, *self.workings.hosts}
        pool = [host for host in self.cluster.hosts if host in needed]
        for size in range(len(pool) + 1):
            if comb(len(pool), size) > MAX_SETS:
                return None, [], [f"there are too many sets of {size} hosts to try"]
            outcomes = {hosts: self.works(frozenset(hosts)) for hosts in combinations(pool, size)}
            self._routes.clear()
            fatal = [[host.key for host in hosts] for hosts, outcome in outcomes.items() if outcome.ok is False]
            doubts = every(outcome for outcome in outcomes.values() if outcome.ok is None)
            if fatal:
                return max(size - 1, 0), [hosts for hosts in fatal if hosts][:MAX_SETS_LISTED], []
            if doubts.reasons and size:  # if one host is too much, a doubt about none at all changes nothing
                return None, [], list(doubts.reasons)
        return None, [], ["the hosts that carry the API"]


def _unseen(hosts: Iterable[Host]) -> Outcome:
    """Unknown if a host was not read, or not as root: it may run anything."""
    hidden = (h for h in hosts if not h.read or any(BECOME in gap["reason"] for gap in h.evidence.get("gaps", [])))
    return every(unknown(f"what {host} carries: it could not be read") for host in hidden)


def _loss(simulation: Simulation, hosts: list[Host]) -> Loss:
    outcome = every([simulation.works(frozenset(hosts)), _unseen(hosts)])
    reasons, drills = list(outcome.reasons), ",".join(f"host:{host}" for host in hosts)
    return {
        "unproved": [
            {"link": link, "drill": f"quorate.k8s.drill -e quorate_drills={drills}"} for link in outcome.unproved
        ],
        "survives": outcome.ok,
        "because": reasons if outcome.ok is False else [],
        "missing": reasons if outcome.ok is None else [],
    }


def _host_loss(loss: Loss, returns: Outcome, risks: list[RiskEntry]) -> HostLoss:
    return {
        **loss,
        "returns": returns.ok,
        "returns_because": list(returns.reasons) if returns.ok is False else [],
        "returns_missing": list(returns.reasons) if returns.ok is None else [],
        "risks": risks,
    }


def _not_assessed(missing: str) -> Survivability:
    return {
        "serving": None,
        "unserved": [],
        "tolerates": None,
        "smallest_failures": [],
        "hosts": {},
        "zones": {},
        "assumes": [],
        "missing": [missing],
    }


def assess(cluster: Cluster, judgement: Judgement) -> Survivability:
    if all(host.loose or not host.listed for host in cluster.hosts):
        return _not_assessed("which host each file is from: give one folder for each host")
    if candidates.of(cluster) and not candidates.models(cluster):
        return _not_assessed("a running control plane")
    try:
        return _assess(cluster, judgement)
    except Exception as error:  # noqa: BLE001 - as for a rule: the findings still stand
        reason = f"the simulation crashed with {type(error).__name__}; this is a bug in quorate.k8s"
        judgement.not_checked.insert(0, NotChecked("survivability", None, reason, incomplete=True))
        return _not_assessed(reason)


def _assess(cluster: Cluster, judgement: Judgement) -> Survivability:
    simulation = Simulation(cluster, Damage.of(cluster, judgement))
    risks: dict[Host | None, list[RiskEntry]] = defaultdict(list)
    for finding, fault in judgement.faults:
        if fault.risk and not finding.caused_by:
            process, event, effect = fault.risk
            risks[fault.host].append(
                {"rule": finding.rule, "finding": finding.id, "process": process, "event": event, "effect": effect}
            )
    zones: dict[str, list[Host]] = defaultdict(list)
    for host in cluster.hosts:
        if host.zone:
            zones[host.zone].append(host)
    tolerates, smallest, missing = simulation.tolerance()
    if tolerates and cluster.live and (unseen := _unseen(simulation.infrastructure)).ok is None:
        tolerates, missing = None, list(unseen.reasons)
    now = every([simulation.serves(frozenset()), simulation.workings.writes(frozenset())])
    return {
        "serving": False if simulation.unserved else now.ok,
        "unserved": simulation.unserved,
        "tolerates": tolerates,
        "smallest_failures": smallest,
        "hosts": {
            host.name: _host_loss(_loss(simulation, [host]), returning.returns(cluster, judgement, host), risks[host])
            for host in cluster.hosts
            if host.name
        },
        "zones": {
            zone: {**_loss(simulation, hosts), "hosts": [host.key for host in hosts]}
            for zone, hosts in sorted(zones.items())
        },
        "assumes": _assumptions(cluster),
        "missing": missing,
    }


def _assumptions(cluster: Cluster) -> list[str]:
    unseen = [
        node for node in cluster.nodes or [] if not (host := cluster.directory.find(node["name"])) or not host.read
    ]
    asked = work.survey(cluster)
    knows_services = asked and not asked.error("webhooks") and not asked.error("dns")
    assumed = {
        "everything that the files configure is running and healthy": not cluster.live,
        "the etcd members in the files are all that there are": cluster.etcd.size_known
        and not cluster.etcd.authoritative,
        "no webhook and no DNS server depends on one host": cluster.live and not knows_services,
        "the nodes that were not read use the shared endpoint": unseen,
    }
    return [text for text, applies in assumed.items() if applies]
