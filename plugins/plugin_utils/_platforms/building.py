"""From a snapshot to the model."""

from __future__ import annotations

import posixpath
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import cast

from ...module_utils._formats import surveying
from ...module_utils._formats.addresses import parse_target
from ...module_utils._formats.program import API_SERVER, ETCD
from ...module_utils._formats.source import Problem, Setting
from ...module_utils._records.apiserver import Objects, Result
from ...module_utils._records.network import Reached
from ...module_utils._records.snapshot import HostEvidence, Snapshot
from .._model import balancers, candidates, clients, etcd, hosts, kubeadm, lineage, saved, vips
from .._model.apiservers import ApiServer
from .._model.cluster import Cluster, View
from .._model.hosts import Directory, Host
from .._model.snapshots import collected_at
from .._model.thresholds import Thresholds
from . import adapting, openshift, outputs, rancher

_SILENCE = ("timeout", "no-route")


def build(snapshot: Snapshot, limits: Thresholds) -> Cluster:
    live = snapshot["source"] == "live"
    machines = [
        hosts.build(key, candidates.as_outsider(evidence) if evidence.get("joins") else evidence, live=live)
        for key, evidence in sorted(snapshot["hosts"].items())
    ]
    machines = machines if live else saved.place_programs(machines)
    unknowns: list[tuple[Host, Problem]] = []
    all_vips = vips.group([carrier for host in machines for carrier in vips.read_carriers(host, unknowns)])
    floating = {address for vip in all_vips for address in vip.addresses}
    for vip in all_vips:
        for carrier in vip.carriers:
            hosts.claim(carrier.host, [carrier.instance.unicast_source.value] if carrier.instance else [])
    former = lineage.former_ids(machines)
    for host in machines:
        host.addresses -= floating
        host.outdated = bool(host.program(ETCD)) and lineage.cluster_id(host) in former

    cluster = Cluster(
        live, collected_at(snapshot), limits, Directory(machines), all_vips=all_vips, vip_unknowns=unknowns
    )
    cluster.outside, cluster.platform = snapshot.get("outside", {}), adapting.platform(machines)
    _add_objects(cluster)
    outputs.add(cluster)
    _add_nodes(cluster, floating)
    cluster.etcd = etcd.build(cluster.directory)
    cluster.proxies = [proxy for host in machines for proxy in balancers.read_proxies(host)]
    _add_apiservers_and_balancers(cluster)
    adapting.add_aws(cluster, snapshot.get("aws", {}))
    _add_clients(cluster)
    openshift.add(cluster, snapshot.get("openshift_version", ""))
    _add_observations(cluster)
    for host in machines:
        cluster.pki.add_host(host)
    rancher.add_datastore(cluster)
    adapting.note_unknown_layouts(cluster)
    if "first_failure" in snapshot:
        cluster.gaps.append(("*", f"the bootstrap did not end. Its first failure: {snapshot['first_failure']}", True))
    if not live:
        _add_declared(cluster)
    outputs.note_lack_of_control_plane(cluster, has_logs=bool(snapshot.get("logs")))
    for name in sorted({name for evidence in snapshot["hosts"].values() for name in evidence.get("other_etcds", {})}):
        others = {key: _with_only(name, evidence) for key, evidence in snapshot["hosts"].items()}
        other = build({**snapshot, "hosts": others, "aws": {}}, limits)
        cluster.views.append(View(name, other, ("etcd-*", "cert-not-valid", "cert-expiring")))
    return cluster


def _add_declared(cluster: Cluster) -> None:
    """Add the clusters that installers' files declare. No probe reads such files."""
    from . import k0s, kops, kubespray, talos  # noqa: PLC0415

    declared = [view for installer in (kubespray, talos, k0s) for view in installer.views(cluster)]
    cluster.platform = cluster.platform or next((view.cluster.platform for view in declared), "")
    cluster.views += [*kops.views(cluster), *declared]


def _with_only(name: str, evidence: HostEvidence) -> HostEvidence:
    """A host's evidence as if that cluster were its only etcd."""
    of_main, names = ("other_etcds", "etcd", "etcd_peers", "etcd_data", "repairs"), {ETCD: "", f"{ETCD}-{name}": ETCD}
    only = cast("HostEvidence", {key: value for key, value in evidence.items() if key not in of_main})
    only["processes"] = [
        {**one, "component": names.get(one["component"], one["component"])} for one in evidence.get("processes", [])
    ]
    only["manifests"] = [path for path in evidence.get("manifests", []) if ETCD not in posixpath.basename(path)]
    own = evidence.get("other_etcds", {}).get(name)
    only["units"] = own.get("units", []) if own else []
    if own and (survey := own.get("etcd")):
        only["etcd"] = survey
    if own and (peers := own.get("etcd_peers")):
        only["etcd_peers"] = peers
    return only


def _add_objects(cluster: Cluster) -> None:
    """Of each object, take the first copy that a host could read."""
    results: dict[str, Result] = {}
    for host in (host for host in cluster.hosts if not host.outdated):
        for name, result in cast("Mapping[str, Result]", host.evidence.get("apiserver", {}).get("objects", {})).items():
            if "value" not in results.get(name, {}):
                results[name] = result
    cluster.objects = cast("Objects", results)
    sources: list[tuple[str | None, str, Host | None]] = [
        (cluster.objects.get("kubeadm-config", {}).get("value"), kubeadm.STORED, None),
        *((record.get("text"), path, host) for host in cluster.hosts for path, record in host.files.of_kind("kubeadm")),
    ]
    cluster.kubeadm = [config for text, path, host in sources if text and (config := kubeadm.read(text, path, host))]


def _add_nodes(cluster: Cluster, floating: set[str]) -> None:
    hostnames = {name for host in cluster.hosts for name in host.names}
    # A saved table may have no addresses. Its Nodes could then be hosts that are known already, under other names.
    given = (entry.record for entry in cluster.saved.nodes)
    nodes = cluster.nodes or [node for node in given if node["addresses"] or cluster.directory.find(node["name"])]
    for node in sorted(nodes, key=lambda node: node["name"] not in hostnames):
        own = [address for address in node["addresses"] if address not in floating]
        host = cluster.directory.find_any([*own, node["name"]])
        if host and host.node and host.node["name"] in host.names:
            continue  # an old Node with the address of a new one
        if not host and node["control_plane"]:
            host = cluster.directory.mentioned(node["name"], own)
        if host:
            host.node, host.zone = node, host.zone or node["zone"]
            hosts.claim(host, [node["name"], *own])
            cluster.directory.index(host)


def _add_apiservers_and_balancers(cluster: Cluster) -> None:
    """Find the API servers and their load balancers.

    A host that could not be read has the role that the cluster and the load balancers give it.
    """
    for host in cluster.hosts:
        is_lost = host.outdated and ETCD in host.configured and host.configured[ETCD].origin == "pod"  # and so stacked
        if (host.program(API_SERVER) or (host.node and host.node["control_plane"])) and not is_lost:
            cluster.apiservers[host] = ApiServer(host)
    built_in = [proxy for host in cluster.hosts for proxy in rancher.proxies(host)]
    cluster.listeners = balancers.candidates([*cluster.proxies, *built_in], cluster.directory)
    cluster.balancers = balancers.select(cluster.listeners, cluster.apiservers)
    balancers.mark_misdirected(cluster.balancers, cluster.apiservers)
    if cluster.nodes is not None:
        return
    for balancer in cluster.balancers:
        for machine in balancer.machines:
            if machine and not machine.read:
                cluster.apiservers.setdefault(machine, ApiServer(machine))


def _add_clients(cluster: Cluster) -> None:
    cluster.clients = [client for host in cluster.hosts for client in clients.on_host(host)]
    for name, place in clients.IN_CLUSTER.items():
        if found := cluster.objects.get(name, {}).get("value"):
            cluster.clients.append(clients.Client(None, name, Setting(found["server"], place, found["line"])))
    for config in cluster.kubeadm:
        if config.endpoint:
            cluster.clients.append(clients.Client(None, "controlPlaneEndpoint", config.endpoint, default_port=6443))
    if cluster.has_own_proxies:
        for_joins = [client for client in cluster.clients if not client.host and client.label != "kube-proxy"]
        cluster.clients = [c for c in cluster.clients if c not in for_joins or not cluster.direct_api(c)]


def _outcomes(host: Host) -> Iterator[tuple[str, Reached]]:
    """Every /readyz that a host asked for."""
    yield from host.evidence.get("reached", {}).items()
    for daemon in host.evidence.get("daemons", []):
        yield from daemon.get("reached", {}).items()


def _add_observations(cluster: Cluster) -> None:
    """Add what hosts saw of each other, which is the only evidence about one that could not be read."""
    errors: dict[Host, list[str | None]] = defaultdict(list)
    for asker in cluster.hosts:
        for spelling, outcome in _outcomes(asker):
            target = parse_target(spelling)
            machine = cluster.directory.find_any(surveying.addresses(spelling, outcome))
            if machine and machine is not asker:
                errors[machine].append(outcome["error"])
                api = cluster.apiservers.get(machine)
                if api and api.port in (None, target.port):
                    api.seen.append(outcome)
    for member in cluster.etcd.members:
        if member.host:
            errors[member.host] += [view.answer.get("error") for view in member.views]
    for host in cluster.unread:
        unreachable = host.evidence.get("unreachable", False)
        host.down = unreachable and bool(errors[host]) and all(error in _SILENCE for error in errors[host])
