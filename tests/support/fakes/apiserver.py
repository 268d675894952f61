"""A fake of the Kubernetes API: this host's server, those of its peers, and the objects that they share."""

import copy
import re
import time
from urllib.parse import parse_qsl

from plugins.module_utils._probes import wire

from . import root
from .etcd import Etcd
from .machine import OWN, PEERS, VIP, Program, answer

CERTIFICATE = "/etc/kubernetes/pki/apiserver.crt"
FLAGS = (f"--advertise-address={OWN}", "--etcd-servers=https://127.0.0.1:2379", f"--tls-cert-file={CERTIFICATE}")
SYSTEM = "/api/v1/namespaces/kube-system"
SLICE = "/apis/discovery.k8s.io/v1/namespaces/default/endpointslices/kubernetes"
KUBEADM_CONFIG = f"{SYSTEM}/configmaps/kubeadm-config"
KUBE_PROXY = "/apis/apps/v1/namespaces/kube-system/daemonsets/kube-proxy"
READY_NODE = {"spec": {}, "status": {"conditions": [{"type": "Ready", "status": "True"}]}}
#: What differs from one run to the next.
_VOLATILE = ("resourceVersion", "expiration", "kubectl.kubernetes.io/restartedAt", "generation", "observedGeneration")
_LIST = re.compile(
    r"(.*?)(/namespaces/[^/]+)?/(pods|configmaps|poddisruptionbudgets|\w+sets|deployments|cronjobs|secrets)"
)


def failure(status, message="", **more):
    """An error. Unlike an object's, its `status` is a word."""
    return answer(status, {"kind": "Status", "status": "Failure", "message": message, **more})


def is_selected(item, selector):
    """By terms of the forms `a=b` and `a in (b,c)`."""
    labels = item["metadata"].get("labels", {})
    terms = re.findall(r"([\w./-]+)(?:=([\w.-]+)| in \((.*?)\))", selector)
    return all(labels.get(key) in (value or values).split(",") for key, value, values in terms)


def _merged(old, patch):
    if not isinstance(patch, dict) or not isinstance(old, dict):
        return patch
    merged = {**old, **{key: _merged(old.get(key), value) for key, value in patch.items()}}
    return {key: value for key, value in merged.items() if value is not None}


def _steady(value):
    if not isinstance(value, dict):
        return value
    return {key: key in _VOLATILE or _steady(item) for key, item in value.items()}


class ApiServer(Program):
    commands = ("kube-apiserver", "kube-scheduler")

    def __init__(self, machine):
        super().__init__(machine)
        self.objects, self.version, self._reconciled = {}, 0, 0
        #: Whether another host answers on the VIP while this one does not hold it.
        self.has_standby = True
        #: By a part of the path, the status and message that requests there get.
        self.refusals = {}
        #: What it goes on presenting, whatever its file has.
        self.stuck_certificate = None
        self.metrics = ""
        self.put(SLICE, {"endpoints": [{"addresses": [address]} for address in (OWN, *PEERS)]})

    def put(self, path, content):
        self.version += 1
        self.objects[path] = _merged(content, {"metadata": {"resourceVersion": str(self.version)}})

    def listed(self):
        """The addresses of the `kubernetes` Service."""
        return [endpoint["addresses"][0] for endpoint in self.objects[SLICE]["endpoints"]]

    def run(self, name, arguments, staged):
        return (1, "Error: unknown flag: --unknown") if "--unknown=1" in arguments else (0, "Kubernetes v1.34.3")

    def started(self, process):
        if process["component"] == "kube-apiserver" and "--broken=1" in process["argv"]:
            self.machine.end(process)

    def tick(self):
        machine = self.machine
        if machine.now < self._reconciled + 10 or not machine.running("kube-apiserver"):
            return
        self._reconciled = machine.now
        if OWN not in self.listed() and machine.flag("kube-apiserver", "endpoint-reconciler-type") != "none":
            self.put(SLICE, {"endpoints": [{"addresses": [address]} for address in (OWN, *PEERS)]})

    def serve(self, target, method, path, body):
        machine, is_local = self.machine, target.host in ("127.0.0.1", OWN)
        if target.port == 10259 and machine.running("kube-scheduler"):
            return answer(200)
        if target.port != 6443 or (is_local and not machine.running("kube-apiserver")):
            return None
        if target.host == VIP and VIP not in machine.addresses and not self.has_standby:
            return None
        path, _, query = path.partition("?")
        for part, (status, message) in self.refusals.items():
            if part in path:
                return failure(status, message)
        if path in ("/version", "/livez/ping"):
            return answer(200, certificate=(self.stuck_certificate or root.read(CERTIFICATE)) if is_local else None)
        if is_local and not (machine.running("etcd") and machine[Etcd].has_quorum()):
            return answer(500)
        if path == "/readyz" or path.endswith("/proxy/healthz") or path in ("/api", "/api/v1/services"):
            return answer(200)
        if path == "/metrics":
            return wire.Reply(200, self.metrics.encode(), connected=True)
        if method == "GET" and (listed := _LIST.fullmatch(path)):
            return self._list(*listed.groups(), dict(parse_qsl(query)))
        if "/leases/" in path:
            return self._lease(path)
        return self._object(method, path, body, is_dry="dryRun" in query)

    def _lease(self, path):
        """A leader's is judged by the real clock, and a Node's by whether it changes."""
        if "kube-node-lease" in path:
            return answer(200, {"spec": {"renewTime": self.machine.now if self.machine.running("kubelet") else 0}})
        now = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
        return answer(200, {"spec": {"holderIdentity": "cp2_1", "renewTime": now, "leaseDurationSeconds": 3600}})

    def _list(self, group, namespace, plural, query):
        pattern = re.compile(f"{group}{namespace or '/namespaces/[^/]+'}/{plural}/[^/]+")
        items = [item for path, item in sorted(self.objects.items()) if pattern.fullmatch(path)]
        items = [item for item in items if is_selected(item, query.get("labelSelector", ""))]
        if node := query.get("fieldSelector", "").partition("spec.nodeName=")[2]:
            items = [item for item in items if item["spec"].get("nodeName") == node]
        start = int(query.get("continue", 0))
        end = start + int(query.get("limit", len(items)))
        return answer(200, {"items": items[start:end], "metadata": {"continue": str(end) if items[end:] else ""}})

    def _object(self, method, path, body, *, is_dry):
        if method == "POST":
            if not (name := body.get("metadata", {}).get("name")):  # a review, or a name that is generated
                return answer(201, {"status": {"allowed": True}})
            path = f"{path}/{name}"
        old = self.objects.get(path)
        if method == "POST" and old:
            return failure(409)
        if method != "POST" and not old:
            return failure(404)
        if method == "GET":
            return answer(200, old)
        version = (body or {}).get("metadata", {}).get("resourceVersion")
        if version and version != old["metadata"]["resourceVersion"]:
            return failure(409)
        if method == "DELETE" and not is_dry:
            del self.objects[path]
        elif not is_dry:
            self.put(path, copy.deepcopy(_merged(old, body) if method == "PATCH" else body))
            if "generation" in (metadata := self.objects[path]["metadata"]) and "spec" in body:
                metadata["generation"] += 1
        return answer(201 if method == "POST" else 200)

    def state(self):
        return {path: _steady(content) for path, content in self.objects.items() if path != SLICE}
