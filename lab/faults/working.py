"""Faults that stop the cluster's work while its API answers, and harmless look-alikes."""

from __future__ import annotations

import base64
import json
from functools import partial
from typing import Any

from lab.cluster import FIRST
from lab.faults.journal import Journal, fault
from lab.machines import Machine
from lab.shell import wait_until
from lab.topology import CONTROL_PLANE, WORKER

_DNS = "kubectl -n kube-system"
#: Nothing listens on the API servers' own discard port.
_DEAD = {"url": "https://127.0.0.1:9/admit"}
_EVERYTHING = {"operations": ["*"], "apiGroups": ["*"], "apiVersions": ["*"], "resources": ["*"]}


def _create(journal: Journal, api: str, kind: str, name: str, **body: Any) -> None:
    text = json.dumps({"apiVersion": api, "kind": kind, "metadata": {"name": name}, **body})
    journal.run(FIRST.name, f"kubectl create -f - <<'END'\n{text}\nEND", undo=f"kubectl delete {kind} {name}")


def _webhook(journal: Journal, name: str, **settings: Any) -> None:
    hook: dict[str, Any] = {"name": f"{name}.lab.test", "admissionReviewVersions": ["v1"], "sideEffects": "None"}
    hook |= {"clientConfig": _DEAD, "rules": [_EVERYTHING], "failurePolicy": "Fail", **settings}
    _create(journal, "admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration", name, webhooks=[hook])


def _policy(journal: Journal, name: str, resource: str, expression: str) -> None:
    api, rule = "admissionregistration.k8s.io/v1", {**_EVERYTHING, "operations": ["CREATE"], "resources": [resource]}
    spec = {"matchConstraints": {"resourceRules": [rule]}, "validations": [{"expression": expression}]}
    _create(journal, api, "ValidatingAdmissionPolicy", name, spec=spec)
    binding = {"policyName": name, "validationActions": ["Deny"]}
    _create(journal, api, "ValidatingAdmissionPolicyBinding", name, spec=binding)
    own = "kubectl --server https://127.0.0.1:6443 --tls-server-name kubernetes"
    for node in map(Machine, CONTROL_PLANE):
        attempt = f"! {own} run try --image none --dry-run=server"
        wait_until(f"{node.name} enforces it", partial(node.succeeds, attempt))


@fault
def dead_webhook(journal: Journal) -> None:
    """A validating webhook on every resource fails closed, and nothing answers at its URL."""
    _webhook(journal, "dead")


@fault
def teams_dead_webhook(journal: Journal) -> None:
    """A webhook for one team's namespaces fails closed, and its Service does not exist."""
    service = {"service": {"namespace": "default", "name": "gone"}}
    _webhook(journal, "team", clientConfig=service, namespaceSelector={"matchLabels": {"team": "a"}})


@fault
def webhook_on_nodes(journal: Journal) -> None:
    """A dead webhook fails closed on the creation of Nodes, which every kubelet tries when it starts."""
    _webhook(journal, "nodes", rules=[{**_EVERYTHING, "operations": ["CREATE"], "resources": ["nodes"]}])


@fault
def ignored_webhook(journal: Journal) -> None:
    """Not a fault: a dead webhook on ConfigMaps fails open."""
    _webhook(journal, "open", failurePolicy="Ignore", rules=[{**_EVERYTHING, "resources": ["configmaps"]}])


@fault
def no_pods_policy(journal: Journal) -> None:
    """An admission policy denies every new pod."""
    _policy(journal, "no-pods", "pods", "false")


@fault
def strict_policy(journal: Journal) -> None:
    """Not a fault: an admission policy denies pods that no controller owns."""
    _policy(journal, "owned-pods", "pods", "has(object.metadata.ownerReferences)")


@fault
def orphaned_apiservice(journal: Journal) -> None:
    """An APIService names a Service that does not exist."""
    spec = {"group": "orphan.lab.test", "version": "v1", "groupPriorityMinimum": 100, "versionPriority": 10}
    spec |= {"insecureSkipTLSVerify": True, "service": {"namespace": "default", "name": "gone"}}
    _create(journal, "apiregistration.k8s.io/v1", "APIService", "v1.orphan.lab.test", spec=spec)


@fault
def unapproved_csr(journal: Journal) -> None:
    """The worker's kubelet has asked for a serving certificate, and nobody approves."""
    subject = f"/O=system:nodes/CN=system:node:{WORKER}"
    request = FIRST.run(f"openssl req -new -newkey rsa:2048 -nodes -keyout /dev/null -subj {subject} 2>/dev/null")
    spec = {"signerName": "kubernetes.io/kubelet-serving", "usages": ["digital signature", "server auth"]}
    spec["request"] = base64.b64encode(request.encode()).decode()
    body = {"apiVersion": "certificates.k8s.io/v1", "kind": "CertificateSigningRequest", "spec": spec}
    text, node = (
        json.dumps({**body, "metadata": {"name": "serving"}}),
        f"--as system:node:{WORKER} --as-group system:nodes",
    )
    journal.run(FIRST.name, f"kubectl create {node} -f - <<'END'\n{text}\nEND", undo="kubectl delete csr serving")


@fault
def unbound_controller(journal: Journal) -> None:
    """The ReplicaSet controller has lost its ClusterRoleBinding."""
    binding, saved = "clusterrolebinding system:controller:replicaset-controller", "/root/binding.yaml"
    remove = f"kubectl get {binding} -o yaml | grep -v '^  resourceVersion:' > {saved}; kubectl delete {binding}"
    journal.run(FIRST.name, remove, undo=f"kubectl auth reconcile -f {saved}; rm {saved}")


@fault
def unbound_admin(journal: Journal) -> None:
    """admin.conf has lost its ClusterRoleBinding."""
    kubectl, name = "kubectl --kubeconfig /etc/kubernetes/super-admin.conf", "kubeadm:cluster-admins"
    undo = f"{kubectl} create clusterrolebinding {name} --clusterrole cluster-admin --group {name}"
    journal.run(FIRST.name, f"{kubectl} delete clusterrolebinding {name}", undo=undo)


@fault
def controllers_without_accounts(journal: Journal, host: str = "cp2") -> None:
    """A controller manager runs its controllers as its own user, who lacks their rights."""
    journal.edit_manifest(host, "kube-controller-manager", ("    - --use-service-account-credentials=true\n", ""))


@fault
def controllers_behind_proxy(journal: Journal, host: str = "") -> None:
    """The controller managers have HTTPS_PROXY and no NO_PROXY. With a host's name, only that one has."""
    variable = "    env: [{name: HTTPS_PROXY, value: 'http://127.0.0.1:3128'}]\n    image: "
    for name in [host] if host else CONTROL_PLANE:
        journal.edit_manifest(name, "kube-controller-manager", ("    image: ", variable))


@fault
def kubelet_stopped(journal: Journal, host: str = WORKER) -> None:
    """The kubelet and the container runtime are stopped. Containers run on."""
    journal.run(host, "systemctl stop kubelet containerd", undo="systemctl start containerd kubelet")


@fault
def runtime_frozen(journal: Journal, host: str = "cp3") -> None:
    """containerd is stopped by a signal. The kubelet stays healthy for minutes."""
    journal.run(host, "pkill -STOP -x containerd", undo="pkill -CONT -x containerd")


@fault
def dns_on_one_node(journal: Journal, host: str = WORKER) -> None:
    """Both replicas of the cluster's DNS run on one node."""
    pod = {"affinity": None, "nodeSelector": {"kubernetes.io/hostname": host}}
    patch = json.dumps({"spec": {"template": {"spec": pod}}})
    # The old pods' anti-affinity would keep the new ones away.
    pods, deployment = f"{_DNS} delete pods -l k8s-app=kube-dns --now", "deployment/coredns"
    replace = f"{_DNS} scale {deployment} --replicas 0; {pods}; {{}}; {_DNS} scale {deployment} --replicas 2"
    replace += f"; {_DNS} rollout status {deployment} --timeout 60s"
    change, undo = f"{_DNS} patch {deployment} -p '{patch}'", f"{_DNS} rollout undo {deployment}"
    journal.run(FIRST.name, replace.format(change), undo=replace.format(undo))


@fault
def reader_kubeconfig(journal: Journal) -> None:
    """Not a fault: each control-plane node has /root/reader.conf, which may read everything and write nothing."""
    rules = [{"verbs": ["get", "list"], "apiGroups": ["*"], "resources": ["*"]}]
    rules.append({"verbs": ["get"], "nonResourceURLs": ["*"]})
    rbac = "rbac.authorization.k8s.io"
    _create(journal, f"{rbac}/v1", "ClusterRole", "reader", rules=rules)
    role, user = {"apiGroup": rbac, "kind": "ClusterRole", "name": "reader"}, {"kind": "User", "name": "reader"}
    _create(journal, f"{rbac}/v1", "ClusterRoleBinding", "reader", roleRef=role, subjects=[user])
    text = FIRST.run("kubeadm kubeconfig user --client-name reader")
    for host in CONTROL_PLANE:
        journal.write(host, "/root/reader.conf", text)
