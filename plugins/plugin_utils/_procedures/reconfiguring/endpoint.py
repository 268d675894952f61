"""The steps that move every client to a new endpoint, and the search for those that stay behind."""

from __future__ import annotations

from dataclasses import dataclass, field

from ....module_utils._formats.addresses import Target
from ....module_utils._formats.program import ELECTED
from ....module_utils._protocol import requests, targets
from ....module_utils._protocol.edits import Restart, SetServer
from ..._common.errors import QuorateError
from ..._common.words import listing
from ..._engine.calls import HostCall
from ..._engine.run import Run
from ..._engine.steps import Step
from ..._fixes import components
from ..._fixes.base import Stage
from ..._fixes.clients import is_kubelets
from ..._model.clients import IN_CLUSTER, Client
from ..._model.cluster import Cluster
from ..._model.hosts import Host
from ..._model.kubeadm import Kubeadm

#: Of a control-plane node's kubeconfigs, those that kubeadm points at its own API server on purpose.
_LOCAL = ("controller-manager.conf", "scheduler.conf", "kubelet.conf")


def moving(cluster: Cluster, endpoint: Target) -> list[Client]:
    """The clients that are to use it, and do not yet."""
    return [client for client in cluster.clients if client.target != endpoint and not _stays(cluster, client)]


def _stays(cluster: Cluster, client: Client) -> bool:
    direct = cluster.direct_api(client)
    return cluster.stays_on_host(client) or bool(direct and direct.host is client.host and client.label in _LOCAL)


def former_names(config: Kubeadm, clients: list[Client]) -> list[str]:
    """kubeadm would leave the old endpoint out of the next certificate that it makes, and lock its users out."""
    return [client.target.host for client in clients if client.server == config.endpoint]


def steps(cluster: Cluster, endpoint: Target, api_host: Host) -> list[Step]:
    clients, edit = moving(cluster, endpoint), SetServer(f"https://{endpoint}")
    if not clients:
        return []
    planned = [_trial(cluster, host, endpoint) for host in _nodes(cluster)]
    for client in sorted(clients, key=lambda client: (client.host not in cluster.apiservers, str(client.host))):
        if client.host:
            planned += _on_host(client.host, client, edit)
    for label, path in IN_CLUSTER.items():
        if any(client.server.file == path for client in clients):
            target = targets.PublishedKubeconfig([path], awaits_rollout=True)
            title, stops = f"stored kubeconfig: point {label} at {endpoint}", label if label == "kube-proxy" else ""
            planned.append(Step(api_host.key, title, target, [edit], Stage.CLIENTS, stops=stops))
    return planned


def _nodes(cluster: Cluster) -> list[Host]:
    """kube-proxy moves on all of them at once, so none may be left untried."""
    hosts = [host for host in cluster.hosts if host.node and host.live]
    names = {host.node["name"] for host in hosts if host.node}
    if absent := [node["name"] for node in cluster.nodes or [] if node["name"] not in names]:
        raise QuorateError(
            f"the endpoint has to be tried from every node, but no inventory host was read for {listing(absent)}"
        )
    return hosts


def _trial(cluster: Cluster, host: Host, endpoint: Target) -> Step:
    files = [client.server.file or "" for client in cluster.clients if client.host is host]
    if not (path := next(filter(is_kubelets, files), None)):
        raise QuorateError(f"the kubelet's kubeconfig on {host} could not be read, or it goes through a proxy")
    target = targets.TryEndpoint(path, f"https://{endpoint}")
    return Step(host.key, f"endpoint: prove that {endpoint} works from here", target, stage=Stage.CLIENTS)


def _on_host(host: Host, client: Client, edit: SetServer) -> list[Step]:
    path = client.server.file or ""
    target, stops = targets.Kubeconfig([path], is_kubelets(path)), "kubelet" if is_kubelets(path) else ""
    planned = [
        Step(host.key, f"kubeconfig: point {client.label} at {edit.server}", target, [edit], Stage.CLIENTS, stops=stops)
    ]
    for name in ELECTED:
        if name in host.configured and host.configured[name].file_of("kubeconfig") == path:
            restart = components.target(host, name)
            planned.append(Step(host.key, f"{name}: restart", restart, [Restart()], Stage.CLIENTS, stops=name))
    return planned


@dataclass(eq=False)
class FindUsers(HostCall[requests.Users]):
    verb = "search"
    needs_lock = False
    old: list[str]
    in_cluster: bool
    found: list[str] = field(default_factory=list, init=False)

    @property
    def label(self) -> str:
        return f"look on {self.host} for users of the old endpoint"

    def request(self, run: Run) -> requests.FindUsers:
        return requests.FindUsers(self.old, self.in_cluster)

    def answered(self, run: Run, answer: requests.Users) -> None:
        """What the plan moves is left out, so that --check tells the same."""
        own = (step.target for step in run.steps if step.host == self.host)
        moved = {target.files[0] for target in own if isinstance(target, targets.Kubeconfig)}
        moved |= {"the ConfigMap {1}/{2}".format(*path.split("/")) for path in IN_CLUSTER.values()}
        left = (name for name in answer.found if name not in moved and not name.endswith(_LOCAL))
        self.found = [f"{name} on {self.host}" if name.startswith("/") else name for name in left]

    def failed(self, run: Run, reason: str, *, is_lost: bool) -> None:
        run.note(f"{self.host} could not be searched for users of the old endpoint: {reason}.")


def tell(run: Run, searches: list[FindUsers]) -> None:
    found, old = [name for search in searches for name in search.found], listing(searches[0].old)
    run.note(f"These still name {old}: {listing(found, 50)}." if found else f"Nothing that was searched names {old}.")
    run.note(
        "Not searched: kubeconfigs on other machines, such as laptops and CI, Secrets, and programs that have not "
        f"restarted. The certificates still cover {old}, so keep it reachable until those have moved."
    )
