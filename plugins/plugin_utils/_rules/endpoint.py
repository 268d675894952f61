"""The address that clients use for the API."""

from __future__ import annotations

from collections import defaultdict

from ...module_utils._formats.addresses import Target, identifies, is_loopback, is_name, may_equal, parse_target
from ...module_utils._formats.source import Setting
from .._common.words import listing
from .._findings.finding import CRITICAL, WARNING
from .._findings.rule import Cause, Fault, Results, Unknown, rule
from .._model.clients import Client
from .._model.cluster import Cluster
from .._model.hosts import Host
from .._platforms.aws import region_of
from . import causes, declared_endpoint, needs
from .declared_endpoint import SHARED


def _needs_installers_file(cluster: Cluster) -> str | None:
    return None if cluster.kubeadm or cluster.endpoint else "kubeadm's configuration is not known"


@rule(
    "endpoint-not-shared",
    CRITICAL,
    WARNING,
    needs=[_needs_installers_file],
    why="The installer gives this address to every kubelet and to kube-proxy. They all lose the API when that one "
    "node fails.",
    remedy="Set up a load balancer or a VIP. Then run `quorate.k8s.reconfigure` with `quorate_endpoint`, which puts it "
    "into the certificates, `controlPlaneEndpoint`, cluster-info, kube-proxy and each kubeconfig.",
    fails="controlplaneEndpoint: 10.0.0.10:6443",
    passes="controlPlaneEndpoint: 10.0.0.10:6443",
)
def not_shared(cluster: Cluster) -> Results:
    """The cluster has no shared endpoint. kubeadm's `controlPlaneEndpoint` is missing, has the wrong upper or lower
    case, is in the wrong place, or is one node's address. The endpoint in the settings of kubespray, Talos or k0s is
    checked too. For these, the finding is a warning if the nodes have their own local proxy."""
    if cluster.endpoint:
        yield from declared_endpoint.not_shared(cluster, cluster.endpoint)
    for config in cluster.kubeadm:
        endpoint, miscased = config.endpoint, config.miscased_endpoint
        quirks = config.host.files.get(config.file).get("quirks", {}) if config.host else {}
        if cluster.has_own_proxies:
            continue
        if endpoint:
            target = parse_target(endpoint.value, 6443)
            machine = cluster.machine_of(Client(None, "", endpoint, default_port=6443))
            advertised = may_equal(target.host, config.init["localAPIEndpoint"]["advertiseAddress"].text)
            if machine in cluster.apiservers or (advertised and identifies(target.host)):
                message = f"controlPlaneEndpoint is the address of {(machine and machine.name) or 'one node'}"
                yield Fault(config.host or machine, endpoint, message, SHARED, endpoint.value)
        elif miscased:
            message = f"kubeadm ignores {miscased.value} as it is written here"
            remedy = "Write it as `controlPlaneEndpoint`, at the top level of ClusterConfiguration."
            yield Fault(config.host, miscased, message, "controlPlaneEndpoint", miscased.value, remedy=remedy)
        elif config.extra_arguments("etcd").flag("initial-cluster") and not config.cluster["apiServer"]:
            yield Unknown(config.host, "this configuration is for a host of external etcd")
        elif "abridged" in quirks:
            yield Unknown(config.host, "lines were cut out of kubeadm's configuration")
        else:
            place = Setting("", config.file, config.cluster.line)
            yield Fault(config.host, place, "controlPlaneEndpoint is not set", SHARED, "not set")


@rule(
    "endpoint-pinned",
    CRITICAL,
    needs=[needs.clients],
    why="That client loses the API when that one node fails. A worker then becomes NotReady, and its pods are evicted.",
    remedy="Replace the node's address with the shared endpoint, then restart the client.",
    fails="w1: server: https://10.0.0.11:6443",
    passes="w1: server: https://10.0.0.10:6443\ncp1: server: https://10.0.0.11:6443",
)
def pinned(cluster: Cluster) -> Results[Client]:
    """A kubeconfig, kube-proxy or `cluster-info` names one control-plane node. A control-plane node may use itself,
    and any node may use a proxy of its own."""
    for client in cluster.clients:
        api = cluster.direct_api(client)
        if client.label == "controlPlaneEndpoint" or (api and api.host is client.host):
            continue
        if not cluster.apiservers or (
            client.host and client.host.loose and (api or not cluster.vip_at(client.target.host))
        ):
            yield Unknown(client.host, "the files do not show whether it names one node, and not its own")
        elif api:
            expected = listing(cluster.endpoints, conjunction="or") if cluster.endpoints else SHARED
            follows = [Cause("endpoint-not-shared"), Cause("api-single-instance")]
            message = f"{client.label} names {api.host} instead of a shared endpoint"
            yield Fault(
                client.host, client.server, message, expected, client.server.value, follows=follows, about=client
            )
    unlisted = [node["name"] for node in cluster.nodes or [] if not cluster.directory.find(node["name"])]
    if unlisted:
        yield Unknown(None, f"nodes that are not in the inventory: {listing(unlisted)}")


def _by_target(cluster: Cluster) -> dict[Target, dict[Host, Client]]:
    """For each address, one client on each host that tried it. An API server's own host is left out."""
    found: dict[Target, dict[Host, Client]] = defaultdict(dict)
    for client in cluster.clients:
        api = cluster.direct_api(client)
        if client.host and client.reached and not (api and api.host is client.host):
            found[client.target].setdefault(client.host, client)
    return found


def _why_unreachable(cluster: Cluster, client: Client) -> list[Cause]:
    if api := cluster.direct_api(client):
        return [Cause("api-not-ready", api.host)]
    at = client.host if is_loopback(client.target.host) else None
    found = [
        Cause(name, at, severity=CRITICAL)
        for name in (*causes.BROKEN_CHECKS, "lb-proxy-protocol", "lb-not-passthrough")
    ]
    if not any(api.ready for api in cluster.apiservers.values()):
        found = [Cause("etcd-no-quorum"), Cause("api-not-ready"), *found]
    of_proxy = (Cause(name, at) for name in ("lb-not-running", "lb-disabled", "lb-single-backend"))
    return [*found, Cause("vip-holders"), *of_proxy]


@rule(
    "endpoint-unreachable",
    CRITICAL,
    needs=[needs.clients, needs.live],
    why="Those hosts cannot reach the API, even if every API server is healthy.",
    remedy="Check each step of the path from that host: the route and the firewall, the host that holds the VIP, the "
    "proxy, and the proxy's backends.",
    fails="From w1, https://10.0.0.10:6443: no answer",
    passes="From w1, https://10.0.0.10:6443: 401",
)
def unreachable(cluster: Cluster) -> Results:
    """A host gets no HTTP answer over TLS from the address in its kubeconfig, or the kubeconfig does not use TLS. With
    `quorate_outside_view`, the controller tries the endpoint too."""
    for target, clients in _by_target(cluster).items():
        errors = {
            host: client.reached for host, client in clients.items() if client.reached and client.reached["error"]
        }
        failed = {host: outcome for host, outcome in errors.items() if outcome["error"] != "unresolved"}
        everywhere = len(failed) == len(clients) > 1
        for host, outcome in list(failed.items())[: 1 if everywhere else None]:
            message = f"{target} cannot be reached from {'any host' if everywhere else host}: {outcome['detail']}"
            follows = _why_unreachable(cluster, clients[host])
            yield Fault(host, clients[host].server, message, "an answer", outcome["detail"], follows=follows)
    for client in cluster.clients:
        if client.lacks_tls:
            message, remedy = (
                f"{client} speaks plain HTTP to {client.target}, which speaks TLS",
                "Use `https://` in the server's URL.",
            )
            yield Fault(client.host, client.server, message, "https://", "http://", remedy=remedy)
    for target, client in cluster.endpoints.items():
        if (outside := cluster.outside.get(str(target))) and outside["error"]:
            message = f"{target} cannot be reached from the controller: {outside['detail']}"
            follows = _why_unreachable(cluster, client)
            yield Fault(None, None, message, "an answer", outside["detail"], follows=follows)


@rule(
    "endpoint-dns",
    CRITICAL,
    WARNING,
    needs=[needs.clients, needs.live],
    why="DNS has no health checks. Clients that get no address, or the address of a dead host, lose the API.",
    remedy="Make the name resolve to the VIP or the load balancer on every host, and remove old entries from "
    "/etc/hosts.",
    fails="api.example.com is 10.0.0.10 on cp1 and 10.0.0.11 on w1",
    passes="api.example.com is 10.0.0.10 on every host",
)
def dns(cluster: Cluster) -> Results:
    """The endpoint's name does not resolve on some host (critical), resolves to unrelated addresses on different
    hosts, or lists the control-plane nodes directly."""
    named = {
        target: clients
        for target, clients in _by_target(cluster).items()
        if is_name(target.host) and not is_loopback(target.host)
    }
    if not named:
        yield Unknown(None, "no client uses a DNS name")
    for target, clients in named.items():
        groups: dict[frozenset[str], list[Client]] = defaultdict(list)
        for host, client in clients.items():
            addresses = frozenset(client.addresses or [])
            if not addresses:
                actual = client.reached["detail"] if client.reached else ""
                yield Fault(host, client.server, f"{target.host} does not resolve on {host}", "an address", actual)
            elif not all(map(is_loopback, addresses)):  # that is a proxy of the host's own
                groups[addresses].append(client)
        usual = max(
            groups,
            key=lambda addresses: (any(map(cluster.vip_at, addresses)), len(groups[addresses])),
            default=frozenset(),
        )
        for addresses, users in groups.items():
            actual, machines = listing(sorted(addresses)), [cluster.directory.find(address) for address in addresses]
            direct = [cluster.apiservers[m] for m in machines if m in cluster.apiservers and m]
            varies = cluster.clouds_at(target) or region_of(target.host)  # AWS answers with a few of its addresses
            if addresses.isdisjoint(usual) and not varies:
                for client in users:
                    message = (
                        f"{target.host} resolves differently on {client.host} than on "
                        f"{listing(c.host for c in groups[usual])}"
                    )
                    yield Fault(client.host, client.server, message, listing(sorted(usual)), actual, WARNING)
            if len(set(direct)) > 1 and all(api.port in (None, target.port) for api in direct):
                message = f"{target.host} lists the control-plane nodes directly"
                yield Fault(users[0].host, users[0].server, message, "a VIP or a load balancer", actual, WARNING)
