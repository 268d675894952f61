"""Whether a cluster whose API serves would also do its work, once some hosts have lost power."""

from __future__ import annotations

from ...module_utils._formats.program import ELECTED
from .._common.words import listing
from .._model import services, work
from .._model.cluster import Cluster
from .._model.hosts import Host
from .._model.outcome import YES, Outcome, every, no, some, unknown, unproved
from .damage import Damage


class Workings:
    """The control plane's own work: its writes, its leaders and the Services that it needs."""

    def __init__(self, cluster: Cluster, damage: Damage) -> None:
        self.cluster, self.damage = cluster, damage
        #: One that is down already is no worse for a loss.
        self.services = [service for service in services.vital(cluster) if service.places]

    @property
    def hosts(self) -> list[Host]:
        """The hosts of Services with so few replicas that they could be lost before etcd's quorum is."""
        few = (service for service in self.services if len(set(service.places or [])) <= self.cluster.etcd.quorum)
        return [place for service in few for place in service.places or [] if isinstance(place, Host)]

    def go_on(self, lost: frozenset[Host]) -> Outcome:
        return every([self.writes(lost), self.leaders(lost), self._replicas(lost)])

    def writes(self, lost: frozenset[Host]) -> Outcome:
        outcomes = [no(message) for host, message in self.damage.stalled if host not in lost]
        tried = work.writes(self.cluster)
        if not self.damage.stalled and any(write["status"] is None for write in tried):
            outcomes.append(unknown("whether the API takes writes: a dry run got no answer"))
        return every(outcomes)

    def leaders(self, lost: frozenset[Host]) -> Outcome:
        """Whether a scheduler and a controller manager are left that could take their leases."""
        outcomes = []
        if self.cluster.live:
            for component in ELECTED:
                hosts = [host for host, _ in self.cluster.programs(component)]
                unseen = [host for host in self.cluster.apiservers if not host.read and not host.down]
                able = (host for host in (*hosts, *unseen) if (host, component) not in self.damage.refusing)
                left = some(_can_lead(self.cluster, host, component) for host in able if host not in lost)
                idle = [host for host in hosts if host not in lost and _is_idle(self.cluster, host, component)]
                holder = work.holder(self.cluster, component)
                if idle and (holder in idle or holder in lost):
                    outcomes.append(no(f"{listing(idle)} has or may win the lease of {component}, and replaces no pod"))
                elif hosts:
                    outcomes.append(
                        no(f"no {component} is left that could take its lease") if left.ok is False else left
                    )
        return every(outcomes)

    def _replicas(self, lost: frozenset[Host]) -> Outcome:
        gone = (service for service in self.services if lost.issuperset(service.places or []))
        outcomes = [no(f"{service.label} runs only on {listing(service.places or [])}") for service in gone]
        asked = work.survey(self.cluster)
        if "error" in self.cluster.objects.get("nodes", {}) or (
            asked and (asked.error("dns") or asked.error("webhooks"))
        ):
            outcomes.append(unknown("where the cluster's DNS and its webhooks run"))
        return every(outcomes)


def _can_lead(cluster: Cluster, host: Host, component: str) -> Outcome:
    reaches, _ = work.reaches_api(host, component)
    if not host.read or reaches is None:
        return unknown(f"the state of {component} on {host}")
    if work.lacks_files_to_lead(host, component) and work.holder(cluster, component) is not host:
        return Outcome(ok=False)
    is_fit = reaches and work.is_healthy(host, component) and not _is_idle(cluster, host, component)
    if is_fit and component in host.proposed:
        return unproved(f"{component} on {host}: it has not run with the proposed files")
    return YES if is_fit else Outcome(ok=False)


def _is_idle(cluster: Cluster, host: Host, component: str) -> bool:
    program = host.running.get(component)
    return bool(program and (work.controllers_off(program) or work.controllers_lack_rights(cluster, program)))
