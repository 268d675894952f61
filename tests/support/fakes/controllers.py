"""A fake of what acts on the API's objects: the controllers, the scheduler, and eviction with its budgets."""

from .apiserver import KUBE_PROXY, READY_NODE, SYSTEM, ApiServer, failure, is_selected
from .machine import Program, answer

CANARY = "/apis/apps/v1/namespaces/kube-system/deployments/quorate-canary"
PODS, REPLICA_SETS = "/api/v1/namespaces/shop/pods", "/apis/apps/v1/namespaces/shop/replicasets"
BUDGETS = "/apis/policy/v1/namespaces/shop/poddisruptionbudgets"
_CANARY_POD = f"{SYSTEM}/pods/quorate-canary-1"
_START_SECONDS = 2


def _is_ready(pod):
    return pod["status"]["conditions"][0]["status"] == "True"


class Controllers(Program):
    """Workloads are in the namespace `shop`. A scheduler that runs with --idle=1 is healthy, and does no work."""

    def __init__(self, machine):
        super().__init__(machine)
        machine.programs.insert(0, machine.programs.pop())  # it answers for a subresource, ahead of the API server
        self.api = machine[ApiServer]
        #: Whether a Deployment gets its pod, and whether a pod that replaces another becomes ready.
        self.makes_pods = self.has_room = True
        #: By workload, the fewest ready pods that it ever had.
        self.fewest = {}
        #: A server that kube-proxy does not start with.
        self.unusable_server = None
        self._starting, self._budgets = {}, {}
        for name in ("w1", "w2"):
            self.api.put(f"/api/v1/nodes/{name}", READY_NODE)

    def add_pod(self, name, node, kind="ReplicaSet", phase="Running"):
        """Its workload is what its name begins with. Without a kind it has no owner."""
        app = name.partition("-")[0]
        owners = [{"apiVersion": "apps/v1", "kind": kind, "name": app, "controller": True}] if kind else []
        metadata = {"namespace": "shop", "name": name, "uid": name, "labels": {"app": app}, "ownerReferences": owners}
        status = {"phase": phase, "conditions": [{"type": "Ready", "status": str(phase == "Running")}]}
        self.api.put(f"{PODS}/{name}", {"metadata": metadata, "spec": {"nodeName": node}, "status": status})
        if kind == "ReplicaSet":
            self.api.put(f"{REPLICA_SETS}/{app}", {})
        self._count()

    def add_budget(self, app, available, selector=None):
        spec = {"selector": selector or {"matchLabels": {"app": app}}}
        self.api.put(f"{BUDGETS}/{app}", {"metadata": {"namespace": "shop", "name": app}, "spec": spec})
        self._budgets[app] = available
        self._count()

    def pods(self, app=""):
        every = (pod for path, pod in sorted(self.api.objects.items()) if path.startswith(f"{PODS}/"))
        return [pod for pod in every if is_selected(pod, f"app={app}")]

    def pods_on(self, node):
        return [pod["metadata"]["name"] for pod in self.pods() if pod["spec"]["nodeName"] == node]

    def _ready(self, app):
        return sum(map(_is_ready, self.pods(app)))

    def _count(self):
        for path, item in self.api.objects.items():
            folder, _, app = path.rpartition("/")
            if folder == REPLICA_SETS:
                item["status"] = {"readyReplicas": self._ready(app)}
            elif folder == BUDGETS:
                needed, pods = self._budgets[app], len(self.pods(app))
                allowed = max(self._ready(app) - needed, 0)
                item["status"] = {"disruptionsAllowed": allowed, "desiredHealthy": needed, "expectedPods": pods}

    def serve(self, target, method, path, body):
        if not path.endswith("/eviction"):
            return None
        path, name = path.removesuffix("/eviction"), body["metadata"]["name"]
        app = name.partition("-")[0]
        if path not in self.api.objects:
            return failure(404)
        if app in self._budgets and self._ready(app) <= self._budgets[app]:
            cause = {"message": f"The disruption budget {app} needs {self._budgets[app]} healthy pods"}
            return failure(429, "Cannot evict pod", details={"causes": [cause]})
        del self.api.objects[path]
        self.add_pod(f"{name}-new", "w2", phase="Pending")
        self._starting[f"{name}-new"] = self.machine.now + _START_SECONDS
        self.fewest[app] = min(self._ready(app), self.fewest.get(app, self._ready(app)))
        return answer(201)

    def tick(self):
        for name in [name for name, due in self._starting.items() if due <= self.machine.now and self.has_room]:
            del self._starting[name]
            self.add_pod(name, "w2")
        self._place_canary()
        self._roll_kube_proxy()

    def _place_canary(self):
        machine, deployment = self.machine, self.api.objects.get(CANARY)
        self.api.objects.pop(_CANARY_POD, None)
        if deployment and self.makes_pods:
            schedules = machine.running("kube-scheduler") and not machine.flag("kube-scheduler", "idle")
            conditions = [{"type": "PodScheduled", "status": "False"}] if schedules else []
            self.api.put(_CANARY_POD, {**deployment["spec"]["template"], "status": {"conditions": conditions}})

    def add_kube_proxy(self, kubeconfig):
        self.api.put(f"{SYSTEM}/configmaps/kube-proxy", {"data": {"kubeconfig.conf": kubeconfig}})
        status = {"observedGeneration": 1, "desiredNumberScheduled": 3, "updatedNumberScheduled": 3}
        self.api.put(KUBE_PROXY, {"metadata": {"generation": 1}, "spec": {"template": {}}, "status": status})

    def _roll_kube_proxy(self):
        """One node at each tick."""
        if not (daemon_set := self.api.objects.get(KUBE_PROXY)):
            return
        status, generation = daemon_set["status"], daemon_set["metadata"]["generation"]
        kubeconfig = self.api.objects[f"{SYSTEM}/configmaps/kube-proxy"]["data"]["kubeconfig.conf"]
        is_stuck = bool(self.unusable_server and self.unusable_server in kubeconfig)
        updated = status["updatedNumberScheduled"] + 1 if status["observedGeneration"] == generation else 0
        status.update(observedGeneration=generation, updatedNumberScheduled=min(updated, 1 if is_stuck else 3))
        status["numberUnavailable"] = int(is_stuck)
