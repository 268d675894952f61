"""What runs on top of the control plane, and telling when it works: Nodes, controllers, DNS and a workload."""

from __future__ import annotations

import json
from datetime import datetime, timezone
from typing import Any

import yaml

from lab.machines import Machine
from lab.shell import LabError, each, wait_until
from lab.templates import config
from lab.topology import CLUSTER_DNS, CONTROL_PLANE, NODES, WORKLOAD, in_url

Object = dict[str, Any]

LEADER_LEASES = ("kube-controller-manager", "kube-scheduler")
#: Each Deployment, and where its pods answer.
_DEPLOYMENTS = {"coredns": "8181/ready", "web": "8080/hostname"}
_ADMIN = Machine(CONTROL_PLANE[0])


def install() -> None:
    """kubeadm's CoreDNS, with a Corefile that the lab's older release reads and never two replicas on one node."""
    printed = _ADMIN.run("kubeadm init phase addon coredns --config /root/kubeadm.yaml --print-manifest")
    objects = {item["kind"]: item for item in yaml.safe_load_all(printed) if item}
    objects["ConfigMap"]["data"]["Corefile"] = config("Corefile")
    pod = objects["Deployment"]["spec"]["template"]["spec"]
    apart = {"topologyKey": "kubernetes.io/hostname", "labelSelector": {"matchLabels": {"k8s-app": "kube-dns"}}}
    pod["affinity"] = {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [apart]}}
    pod["containers"][0]["readinessProbe"]["periodSeconds"] = 3
    _ADMIN.run("kubectl create -f -", stdin=yaml.safe_dump_all(objects.values()) + config("workload.yaml"))


def move_dns_off(host: str) -> None:
    """For a test that removes this node. A replica on it would come back only a minute after the Node has gone."""
    pods = f"pods -l k8s-app=kube-dns --field-selector spec.nodeName={host}"
    _ADMIN.run(f"kubectl cordon {host}; kubectl -n kube-system delete {pods} --now")
    wait_working()
    _ADMIN.run(f"kubectl uncordon {host}")


def age(timestamp: str) -> float:
    return (datetime.now(timezone.utc) - datetime.fromisoformat(timestamp.replace("Z", "+00:00"))).total_seconds()


def is_ready(item: Object) -> bool:
    """Of a Node or a pod."""
    return any(entry["type"] == "Ready" and entry["status"] == "True" for entry in item["status"].get("conditions", []))


def wait_working() -> None:
    wait_until("the cluster works", _check)


def _check() -> bool:
    """The API's word may date from before a reboot, so it is compared with the hosts."""
    listed = _ADMIN.run("kubectl get nodes,leases,pods -A -o json --request-timeout 5s")
    items: list[Object] = json.loads(listed)["items"]
    named = {(item["kind"], item["metadata"]["name"]): item for item in items}
    problems = [problem for name in LEADER_LEASES for problem in _leader_problems(named.get(("Lease", name)))]
    problems += [f"the Node {name} is not in service" for name in NODES if not _in_service(name, named)]
    pods = [item for item in items if item["kind"] == "Pod" and is_ready(item)]
    urls: list[str] = []
    for name, path in _DEPLOYMENTS.items():
        replicas = [pod for pod in pods if pod["metadata"]["name"].startswith(f"{name}-")]
        urls += [f"http://{in_url(pod['status']['podIP'])}:{path}" for pod in replicas]
        if len(replicas) < 2:
            problems.append(f"{len(replicas)} of 2 pods of {name} are ready")
    proxied = {pod["spec"]["nodeName"] for pod in pods if pod["metadata"]["name"].startswith("kube-proxy-")}
    problems += [f"kube-proxy is not ready on {name}" for name in NODES if name not in proxied]
    if problems:
        raise LabError("; ".join(problems))
    kind = "aaaa" if ":" in WORKLOAD else "a"
    script = (
        f"curl -gfsS --fail-early --max-time 1 {' '.join(urls)} http://{in_url(WORKLOAD)}/hostname; "
        f"timeout 1 busybox nslookup -type={kind} web.default.svc.cluster.local {CLUSTER_DNS}"
    )
    each(map(Machine, NODES), lambda node: node.run(script))
    return True


def _leader_problems(lease: Object | None) -> list[str]:
    """A lease whose holder has given up is released for it, which spares the wait until it expires."""
    if not lease:
        return ["a leader lease does not exist"]
    unrenewed = age(lease["spec"]["renewTime"])
    if unrenewed < 4:
        return []
    if unrenewed > 12 and lease["spec"].get("holderIdentity"):
        lease["spec"]["holderIdentity"] = ""
        _ADMIN.run("kubectl replace -f - --request-timeout 5s", stdin=json.dumps(lease))
    return [f"the lease {lease['metadata']['name']} is not being renewed"]


def _in_service(name: str, named: dict[tuple[str, str], Object]) -> bool:
    node, lease = named.get(("Node", name)), named.get(("Lease", name))
    if not node or not lease or not is_ready(node):
        return False
    taints = {taint["key"] for taint in node["spec"].get("taints", [])}
    return (
        age(lease["spec"]["renewTime"]) < 20
        and node["status"]["nodeInfo"]["bootID"] == Machine(name).boot_id
        and taints.isdisjoint({"node.kubernetes.io/not-ready", "node.kubernetes.io/unreachable"})
    )
