"""All probes at once, on a control-plane node that is made up. What they record has to fit its type."""

import base64
import gzip
import json
import os
import time
from functools import partial
from urllib.parse import urlsplit

import pytest

from plugins.module_utils._collect.collect import collect
from plugins.module_utils._formats import metrics
from plugins.module_utils._host import journal
from plugins.module_utils._probes import discovery, files, wire
from plugins.module_utils._records.snapshot import HostEvidence
from tests.support import pki
from tests.support.files import kubeconfig, write
from tests.support.records import checked
from tests.support.world import FIXTURES

PAIR = pki.issue("node")
TEMPLATE = {"metadata": {"labels": {"a": "b"}}, "spec": {"serviceAccountName": "coredns"}}
WEBHOOK = {
    "name": "a.example",
    "clientConfig": {"service": {"namespace": "a", "name": "b"}},
    "rules": [{"operations": ["*"], "apiGroups": [""], "apiVersions": ["v1"], "resources": ["pods"], "scope": "*"}],
    "namespaceSelector": {"matchExpressions": [{"key": "a", "operator": "Exists"}]},
}
METRICS = """\
process_start_time_seconds 1
etcd_disk_wal_fsync_duration_seconds_bucket{le="+Inf"} 1
"""


def listed(**item):
    return {"items": [{"metadata": {"name": "a", "namespace": "kube-system", "uid": "1"}, **item}]}


def table(**cells):
    row = {"cells": list(cells.values()), "object": {"metadata": {"creationTimestamp": "2020-01-01T00:00:00Z"}}}
    return {"columnDefinitions": [{"name": name} for name in cells], "rows": [row]}


def answers():
    """What the node's servers answer, by the last part of the path."""
    now = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
    lease = {"spec": {"renewTime": now, "holderIdentity": "cp1_x", "leaseDurationSeconds": 600}}
    unavailable = {"conditions": [{"type": "Available", "status": "False", "message": "no endpoints"}]}
    return {
        "metrics": METRICS,
        # etcd
        "status": {"header": {"member_id": "1", "cluster_id": "9", "revision": "5"}, "leader": "1", "dbSize": "1"},
        "list": {"members": [{"ID": "1", "name": "cp1", "clientURLs": ["https://127.0.0.1:2379"]}]},
        "hashkv": {"hash": 7, "compact_revision": "1"},
        "members": [{"name": "cp2", "peerURLs": ["https://127.0.0.2:2380"]}],
        # Kubernetes
        "version": {"gitVersion": "v1.34.0"},
        "nodes": table(name="cp1", status="NotReady", version="v1.34.0"),
        "kubernetes": {"subsets": [{"addresses": [{"ip": "127.0.0.1"}], "ports": [{"port": 6443}]}]},
        "kubeadm-config": {"data": {"ClusterConfiguration": "kind: ClusterConfiguration\n"}},
        "cluster-info": {"data": {"kubeconfig": kubeconfig("https://127.0.0.1:6443")}},
        "kube-scheduler": lease,
        "subjectaccessreviews": {"status": {"allowed": False}},
        "deployments": listed(spec={"selector": {}, "template": TEMPLATE}),
        "endpointslices": listed(endpoints=[{"addresses": ["10.0.0.1"], "nodeName": "cp1"}]),
        "validatingwebhookconfigurations": listed(webhooks=[WEBHOOK]),
        "apiservices": listed(spec={"service": {"namespace": "a", "name": "b"}}, status=unavailable),
        "certificatesigningrequests": table(name="a", signername="b", requestor="c", condition="Pending"),
    }


def serve(client, method, path, body, headers, _):
    if headers == metrics.BINARY:
        return wire.Reply(200, (FIXTURES / "metrics.pb").read_bytes(), PAIR.pem, connected=True)
    name = urlsplit(path).path.rpartition("/")[2]
    answer = answers().get(name, {})
    body = answer if isinstance(answer, str) else json.dumps(answer)
    return wire.Reply(201 if name == "subjectaccessreviews" else 200, body.encode(), PAIR.pem, connected=True)


def refuse(*_):
    return wire.Reply(error="refused", detail="connection refused")


def manifest(component, flags):
    probe = {"httpGet": {"host": "127.0.0.1", "port": "1", "path": "/livez"}}
    container = {
        "command": [component, *flags],
        "livenessProbe": probe,
        "volumeMounts": [{"name": "all", "mountPath": "/"}],
    }
    spec = {"containers": [container], "volumes": [{"name": "all", "hostPath": {"path": "/"}}]}
    return json.dumps({"kind": "Pod", "metadata": {"name": component}, "spec": spec})


def confine(monkeypatch, folder):
    """Hide the real files and the real boot of the machine that runs the tests."""
    read, expand = files.LiveFiles._read, files.LiveFiles.expand

    def inside(path):
        return path if path.startswith(str(folder)) else f"{folder}/nothing"

    monkeypatch.setattr(files.LiveFiles, "_read", lambda self, path, kind: read(self, inside(path), kind))
    monkeypatch.setattr(files.LiveFiles, "expand", lambda self, pattern: expand(self, inside(pattern)))
    monkeypatch.setattr(os, "geteuid", lambda: 1000)
    monkeypatch.setattr(journal, "FOLDER", str(FIXTURES / "backup-1"))


@pytest.fixture
def evidence(tmp_path, monkeypatch):
    """A function that collects the node's evidence, with a stand-in for every request."""
    pem, admin = tmp_path / "pair.pem", tmp_path / "admin.conf"
    flags = {
        "kubelet": [f"--pod-manifest-path={tmp_path}/manifests", f"--kubeconfig={admin}"],
        "kube-apiserver": [f"--tls-cert-file={pem}", "--etcd-servers=https://127.0.0.1:2379"],
        "kube-scheduler": [],
        "etcd": [f"--data-dir={tmp_path}/etcd", "--listen-peer-urls=https://127.0.0.1:2380"],
    }
    user = f"client-certificate: {pem}\n    client-key-data: {base64.b64encode(PAIR.key_pem.encode()).decode()}"
    contents = {
        pem.name: PAIR.pem + PAIR.key_pem,
        admin.name: kubeconfig("https://127.0.0.1:6443", PAIR.pem) + f"users:\n- user:\n    {user}\n",
        "etcd/member/snap/db": gzip.decompress((FIXTURES / "etcd-data/db.gz").read_bytes()),
        "etcd/member/wal/0.wal": (FIXTURES / "etcd-data/wal").read_bytes(),
        **{f"manifests/{name}.yaml": manifest(name, words) for name, words in flags.items() if name != "kubelet"},
    }
    common = {"pid": 0, "env": {}, "started": 1.0, "unit": None, "contained": True}
    processes = [{"component": name, "argv": [name, *words], **common} for name, words in flags.items()]
    confine(monkeypatch, write(tmp_path, contents))
    monkeypatch.setattr(discovery, "discover", partial(discovery.discover, scan=lambda: processes))

    def run(request):
        monkeypatch.setattr(wire.Client, "_request", request)
        found = collect(30, "key", str(admin), etcd_hash_max_mib=1, survey=True)
        return checked(json.loads(json.dumps(found)), HostEvidence)

    return run


def test_a_node_whose_servers_answer(evidence):
    found = evidence(serve)
    assert found["gaps"] == []
    assert {"system", "reached", "node", "repairs", "etcd_peers", "elected", "files"} <= set(found)
    assert found["apiserver"]["handshake_errors"]["total"] == 3
    assert found["etcd"]["hashes"]["members"] == {"1": {"hash": 7, "compacted": 1}}
    assert [name for name, read in found["apiserver"]["objects"].items() if not read["value"]] == ["kube-proxy"]
    assert [name for name, read in found["work"]["parts"].items() if not read["value"]] == ["kube-controller-manager"]


def test_a_node_whose_servers_are_down(evidence):
    found = evidence(refuse)
    assert found["gaps"] == []
    assert found["apiserver"]["readyz"]["error"] == "refused"
    assert found["etcd_data"]["revision"] == 301
    assert set(found["liveness"]) == {"kube-apiserver", "kube-scheduler", "etcd"}
    assert "work" not in found
