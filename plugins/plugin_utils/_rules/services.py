"""The Services that a control plane depends on."""

from __future__ import annotations

from ...module_utils._formats.admission import SYSTEM
from ...module_utils._formats.source import Setting
from .._common.words import count
from .._findings.finding import CRITICAL, WARNING
from .._findings.rule import Cause, Fault, Results, rule
from .._model import services, work
from .._model.cluster import Cluster
from .._model.hosts import Host
from .._model.services import Service
from . import needs
from .working import STOPPED, unread

#: Their findings name a host that cannot be lost.
ON_ONE_HOST = ("api-webhook-single-host", "dns-single-host")


def _on_one_host(service: Service, remedy: str | None = None) -> Results:
    if place := service.only_place:
        actual = f"{count(len(service.places or []), 'ready replica')}, on {place}"
        follows = [Cause(name) for name in ("api-single-instance", "host-down", "node-not-ready")]
        yield Fault(
            place if isinstance(place, Host) else None,
            Setting("", service.source),
            f"{service.label} runs on {place} alone",
            "ready replicas on two or more nodes",
            actual,
            remedy=remedy,
            follows=follows,
        )


@rule(
    "api-webhook-single-host",
    CRITICAL,
    needs=[needs.survey],
    why="When that host fails, the webhook blocks the control plane's writes. It may also block the pods that would "
    "replace it.",
    remedy="Run two or more replicas, with an anti-affinity on `kubernetes.io/hostname`.",
    fails="A webhook on every pod, with failurePolicy: Fail and one replica",
    passes="A webhook on one kind of custom resource, with one replica",
)
def webhook_single_host(cluster: Cluster) -> Results:
    """All ready replicas of an essential webhook are on one host. A webhook is essential if it fails closed and matches
    the control plane's writes, or writes in every namespace."""
    for webhook in services.webhooks(cluster).values():
        if webhook.is_vital:
            yield from _on_one_host(webhook)


@rule(
    "dns-single-host",
    WARNING,
    needs=[needs.survey],
    why="When that host fails, no pod can resolve a name until the replicas are replaced. That takes 5 minutes or "
    "more.",
    remedy="Run two or more replicas, with an anti-affinity on `kubernetes.io/hostname`.",
    fails="Both CoreDNS pods are on cp1, where `kubeadm init` put them",
    passes="One CoreDNS pod is on cp1, and one on w1",
)
def dns_single_host(cluster: Cluster) -> Results:
    """Every ready replica of the cluster's DNS is on one host."""
    if dns := services.dns(cluster):
        restart = (
            f"Spread the replicas with `kubectl -n {SYSTEM} rollout restart {dns.source}`, then check which nodes "
            "they run on."
        )
        can_spread = len(dns.places or []) > 1 and dns.source.startswith("deployment/")
        yield from _on_one_host(dns, restart if can_spread else None)


@rule(
    "dns-unavailable",
    CRITICAL,
    needs=[needs.survey],
    why="No pod can resolve the name of a Service.",
    remedy="Run `kubectl -n kube-system describe pods -l k8s-app=kube-dns` to see why the pods are not ready.",
    fails="CoreDNS wants 2 replicas, and none is ready",
    passes="The cluster has no DNS at all",
)
def dns_unavailable(cluster: Cluster) -> Results:
    """The cluster has a DNS, and none of its replicas is ready."""
    yield from unread(cluster, "dns", "see where the cluster's DNS runs")
    dns = services.dns(cluster)
    if dns and not dns.places:
        follows = [Cause(name) for name in (*STOPPED, "node-not-ready")]
        yield Fault(None, Setting("", dns.source), f"{dns.label} is down", "a ready replica", "none", follows=follows)


@rule(
    "api-service-unavailable",
    WARNING,
    needs=[needs.survey],
    why="API discovery is incomplete. Deleting a namespace hangs, and the clients of that API fail.",
    remedy="Repair the Service behind the APIService. If that Service was uninstalled, delete the APIService too.",
    fails="v1beta1.metrics.k8s.io   kube-system/metrics-server   False (ServiceNotFound)",
    passes="v1beta1.metrics.k8s.io   kube-system/metrics-server   True",
)
def service_unavailable(cluster: Cluster) -> Results:
    """An aggregated API is not available."""
    yield from unread(cluster, "apiservices", "list the APIServices")
    for entry in work.parts(cluster).get("apiservices", {}).get("value", []):
        message = f"the APIService {entry['name']}, served by {entry['service']}, is not available"
        yield Fault(None, Setting("", f"apiservice/{entry['name']}"), message, "Available", entry["detail"])
