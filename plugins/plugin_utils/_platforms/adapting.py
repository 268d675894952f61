"""Bringing what the platforms' own files say into the one model."""

from __future__ import annotations

from collections import Counter

from ...module_utils._formats import layouts
from ...module_utils._formats.program import API_SERVER, ETCD
from ...module_utils._records.snapshot import Aws
from .._model import balancers
from .._model.cluster import Cluster
from .._model.hosts import Host
from . import aws, rancher


def platform(hosts: list[Host]) -> str:
    """The installer of most control-plane hosts. Hosts of an unknown one are not counted."""
    servers = [host for host in hosts if host.program(API_SERVER) or host.program(ETCD)]
    votes = Counter(filter(None, (host.layout.name or rancher.platform(host) for host in servers or hosts)))
    return votes.most_common(1)[0][0] if votes else ""


def add_aws(cluster: Cluster, seen: Aws) -> None:
    """Add the load balancers of AWS. `seen` is what a live audit has read. Saved outputs are among the files."""
    records = {path: record for host in cluster.hosts for path, record in host.files.of_kind("aws")}
    cluster.gaps += [("lb-*", reason, True) for reason in seen.get("gaps", [])]
    every = {**records, **seen.get("files", {})}
    if not every:
        return
    from . import aws_classic, aws_network  # noqa: PLC0415

    outputs = aws.Outputs.read(every)
    for balancer, is_api in (*aws_classic.balancers(outputs, every), *aws_network.balancers(outputs, every)):
        balancers.locate(balancer, cluster.directory)
        cluster.listeners.append(balancer)
        if balancer.cloud:
            balancer.cloud.region = seen.get("region") or ""
            balancer.cloud.aliases = seen.get("serves", {}).get(balancer.cloud.name, [])
        apis = [(backend, cluster.apiservers[at]) for backend, at in balancer.active if at and at in cluster.apiservers]
        if any(backend.target.port == api.port for backend, api in apis) or is_api:
            cluster.balancers.append(balancer)
    if records and not any(balancer.cloud for balancer in cluster.balancers):
        reason = "the output of AWS shows no listener for an API. An NLB needs that of describe-target-groups too"
        cluster.gaps.append(("lb-*", reason, True))


def note_unknown_layouts(cluster: Cluster) -> None:
    for host in cluster.hosts:
        bare = [name for name in (API_SERVER, ETCD) if name in host.running and name not in host.configured]
        if bare and host.live and host.layout is layouts.KUBEADM:
            reason = f"the layout of {host} is not known, so {' and '.join(bare)} is judged by its process's flags"
            cluster.gaps.append(("manifest-*", reason, False))
