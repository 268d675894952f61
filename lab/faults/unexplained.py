"""Faults that only a program's own words explain, and settings that are declared and not in force."""

from __future__ import annotations

import json
import shlex

import yaml

from lab.faults.journal import MANIFESTS, Journal, fault, replacing
from lab.machines import Machine
from lab.topology import ENDPOINT_NAME

API = "kube-apiserver"


@fault
def misspelt_flag(journal: Journal, host: str = "cp2") -> None:
    """An API server is given a flag that does not exist."""
    journal.add_flags(host, API, "--audit-log-maxages=30")


@fault
def unknown_admission_plugin(journal: Journal, host: str = "cp3") -> None:
    """An API server is told to load an admission plugin that has been removed."""
    journal.edit_manifest(host, API, ("=NodeRestriction", "=NodeRestriction,PodSecurityPolicy"))


@fault
def etcd_dies_of_its_wal(journal: Journal, host: str = "cp3") -> None:
    """One letter changes in etcd's write-ahead log, and etcd is started again."""
    machine = Machine(host)
    path = machine.run("ls /var/lib/etcd/member/wal/*.wal | tail -1").strip()
    offset = machine.run(f"grep -abo -m1 /registry/ {path}").partition(":")[0]
    write = f"dd of={path} bs=1 seek={int(offset) + 1} conv=notrunc status=none"
    journal.run(host, f"printf R | {write}", undo=f"printf r | {write}")
    machine.run(replacing("etcd", "kill -9 $old"))


@fault
def unknown_image(journal: Journal, host: str = "cp1") -> None:
    """The scheduler's manifest names an image that is nowhere to be had."""
    journal.edit_manifest(host, "kube-scheduler", ("/kube-scheduler:", "/kube-schedulers:"))


@fault
def missing_volume(journal: Journal, host: str = "cp2") -> None:
    """The controller manager's pod mounts a folder that must exist, and does not."""
    volume = "  - {name: gone, hostPath: {path: /srv/gone, type: Directory}}\n"
    mount = "    - {name: gone, mountPath: /gone}\n"
    pairs = (("  volumes:\n", volume), ("    volumeMounts:\n", mount))
    journal.edit_manifest(host, "kube-controller-manager", *((key, key + entry) for key, entry in pairs))


@fault
def refused_manifest(journal: Journal, host: str = "cp3") -> None:
    """The scheduler's manifest is good YAML, and no valid Pod."""
    journal.edit_manifest(host, "kube-scheduler", ("hostNetwork: true", "hostNetwork: always"))


@fault
def endless_error(journal: Journal, host: str = "w1") -> None:
    """A kubelet finds a link to nowhere among its manifests, and says so at every look."""
    link = f"{MANIFESTS}/agent.yaml"
    journal.run(host, f"ln -s /srv/gone.yaml {link}", undo=f"rm -f {link}")


@fault
def declared_only(journal: Journal) -> None:
    """kubeadm-config gains a name, a flag, a volume and another endpoint, and nothing is done about them."""
    kubectl = "kubectl -n kube-system"
    before = Machine("cp1").run(f"{kubectl} get cm kubeadm-config -o jsonpath={{.data.ClusterConfiguration}}")
    stored = yaml.safe_load(before)
    stored["apiServer"]["certSANs"].append("api.example.test")
    stored["apiServer"]["extraArgs"].append({"name": "event-ttl", "value": "2h"})
    stored["scheduler"] = {"extraVolumes": [{"name": "extra", "hostPath": "/srv", "mountPath": "/srv"}]}
    stored["controlPlaneEndpoint"] = f"{ENDPOINT_NAME}:6443"

    def store(text: str) -> str:
        patch = json.dumps({"data": {"ClusterConfiguration": text}})
        return f"{kubectl} patch cm kubeadm-config --type merge -p {shlex.quote(patch)}"

    journal.run("cp1", store(yaml.safe_dump(stored)), undo=store(before))
