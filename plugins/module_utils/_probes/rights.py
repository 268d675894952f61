"""Whether the cluster's own components have the rights that they need."""

from __future__ import annotations

from typing import Any

from .._formats.admission import SYSTEM
from . import api, wire
from .session import ProbeError, Session
from .writes import DNS

Json = dict[str, Any]

_ACCOUNTS = f"system:serviceaccount:{SYSTEM}"
#: Who has to be allowed what: the user, verb, API group, resource and name. Kubernetes grants all of these by default.
_RIGHTS = (
    ("system:kube-scheduler", "update", "coordination.k8s.io", "leases", "kube-scheduler"),
    ("system:kube-scheduler", "watch", "", "pods", ""),
    ("system:kube-scheduler", "watch", "", "nodes", ""),
    ("system:kube-scheduler", "watch", "storage.k8s.io", "storageclasses", ""),
    ("system:kube-scheduler", "create", "", "pods/binding", ""),
    ("system:kube-controller-manager", "update", "coordination.k8s.io", "leases", "kube-controller-manager"),
    ("system:kube-controller-manager", "watch", "apps", "deployments", ""),
    ("system:kube-controller-manager", "create", "", "serviceaccounts/token", ""),
    (f"{_ACCOUNTS}:deployment-controller", "create", "apps", "replicasets", ""),
    (f"{_ACCOUNTS}:replicaset-controller", "create", "", "pods", ""),
    (f"{_ACCOUNTS}:daemon-set-controller", "create", "", "pods", ""),
    (f"{_ACCOUNTS}:node-controller", "update", "", "nodes/status", ""),
    (f"{_ACCOUNTS}:endpointslice-controller", "update", "discovery.k8s.io", "endpointslices", ""),
)


def _of_add_ons(client: wire.Client) -> list[tuple[str, ...]]:
    """kube-proxy and the DNS watch Services, each as the account that its pods have."""
    apps = f"/apis/apps/v1/namespaces/{SYSTEM}"
    found = api.items(client, f"{apps}/daemonsets", labelSelector="k8s-app=kube-proxy")
    found += api.items(client, f"{apps}/deployments", labelSelector=DNS)
    accounts = (workload["spec"]["template"]["spec"].get("serviceAccountName") for workload in found)
    return [(f"{_ACCOUNTS}:{account}", "watch", "", "services", "") for account in accounts if account]


def lacking(session: Session, client: wire.Client) -> list[Json]:
    """What the components may not do, and need to. A review is answered, and not stored."""

    def review(right: tuple[str, ...]) -> wire.Reply:
        user, verb, group, resource, name = right
        kind, _, part = resource.partition("/")
        attributes = {"verb": verb, "group": group, "resource": kind, "subresource": part, "name": name}
        groups = ["system:authenticated"]
        if user.startswith(_ACCOUNTS):
            groups += ["system:serviceaccounts", f"system:serviceaccounts:{SYSTEM}"]
        spec = {"user": user, "groups": groups, "resourceAttributes": {**attributes, "namespace": name and SYSTEM}}
        return client.post("/apis/authorization.k8s.io/v1/subjectaccessreviews", {"spec": spec})

    found, add_ons = [], _of_add_ons(client)
    for right, reply in session.each((*_RIGHTS, *add_ons), review, "api-rights-missing").items():
        if reply.status != 201:
            raise ProbeError(api.explain(reply))
        if not reply.json()["status"]["allowed"]:
            user, verb, _, resource, _ = right
            found.append({"user": user, "verb": verb, "resource": resource, "add_on": right in add_ons})
    return found
