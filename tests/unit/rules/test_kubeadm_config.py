"""What kubeadm-config declares, and the advice about what it does not."""

import pytest
import yaml

from plugins.module_utils._probes import patches
from tests.support.cases import fires, spares, table
from tests.support.files import write
from tests.support.world import API, CP, IP, MANIFESTS, REFUSED

RULE = "kubeadm-config-not-in-force"
SCHEDULER = "kube-scheduler"


def declare(world, **sections):
    def change(text):
        stored = yaml.safe_load(text)
        for key, value in sections.items():
            stored[key] = {**stored[key], **value} if isinstance(value, dict) else value
        return yaml.safe_dump(stored)

    return world.object("kubeadm-config", change)


def argument(world, name, value):
    return declare(world, apiServer={"extraArgs": [{"name": name, "value": value}]})


def spelt(name, declared, found):
    return lambda w: argument(w, name, declared).flag(CP, API, name, found)


def volume(world, path):
    return declare(world, apiServer={"extraVolumes": [{"name": "a", "hostPath": path, "mountPath": path}]})


def variable(world):
    return declare(world, scheduler={"extraEnvs": [{"name": "GOGC", "value": "50"}]})


def with_variable(world):
    entry = "    env:\n    - {name: GOGC, value: REDACTED}\n    image:"
    return variable(world).edit(CP, f"{MANIFESTS}/{SCHEDULER}.yaml", "    image:", entry)


def own_addresses(world):
    for host in CP:
        world.flag(host, SCHEDULER, "bind-address", IP[host])
    return declare(world, scheduler={"extraArgs": {"bind-address": "::"}})


CASES = [
    fires(RULE, "a flag", lambda w: argument(w, "event-ttl", "2h"), on="cp1 cp2 cp3", says="--event-ttl=2h"),
    fires(RULE, "on one node", lambda w: argument(w, "v", "2").flag(CP[:2], API, "v", "2"), on="cp3"),
    fires(RULE, "another value", spelt("event-ttl", "2h", "1h"), actual="--event-ttl=1h"),
    fires(RULE, "another order", spelt("authorization-mode", "RBAC,Node", "Node,RBAC")),
    fires(RULE, "v1beta3", lambda w: declare(w, scheduler={"extraArgs": {"profiling": "false"}}), says=SCHEDULER),
    fires(RULE, "of etcd", lambda w: declare(w, etcd={"local": {"extraArgs": {"snapshot-count": "5"}}}), says="etcd"),
    fires(RULE, "a volume", lambda w: volume(w, "/var/log/audit"), actual="nothing at /var/log/audit"),
    fires(RULE, "a variable", variable, says="GOGC"),
    fires(RULE, "a name", lambda w: declare(w, apiServer={"certSANs": ["api.example.test"]}), says="api.example.test"),
    fires(
        RULE, "a name of etcd", lambda w: declare(w, etcd={"local": {"serverCertSANs": ["db.test"]}}), says="db.test"
    ),
    fires(
        RULE, "an endpoint", lambda w: declare(w, controlPlaneEndpoint="api.lab.test:6443"), actual="192.0.2.10:6443"
    ),
    fires(RULE, "another port", lambda w: declare(w, controlPlaneEndpoint="192.0.2.10:8443")),
    fires(
        RULE,
        "an endpoint that is one node",
        lambda w: declare(w, controlPlaneEndpoint=f"{IP['cp1']}:6443"),
        caused_by="endpoint-not-shared",
    ),
    fires(
        RULE,
        "one node's value, which another rule reports",
        lambda w: spelt("feature-gates", "A=true", "A=true")(w).flag("cp3", API, "feature-gates", "A=false"),
        caused_by="api-flags-differ",
    ),
    spares(RULE, "a duration", spelt("event-ttl", "2h", "120m0s")),
    spares(RULE, "a boolean", spelt("profiling", "False", "false")),
    spares(RULE, "a set", spelt("feature-gates", "A=true,B=False", "B=false, A=true")),
    spares(RULE, "a secret", spelt("oidc-client-secret", "REDACTED", "x")),
    spares(RULE, "a longer delay than a repair has stored", spelt("shutdown-delay-duration", "8s", "15s")),
    spares(RULE, "a patch", lambda w: spelt("v", "2", "4")(w).set(CP, "patches", {API: ["--v"]})),
    spares(RULE, "each node's own address", own_addresses),
    spares(RULE, "a folder within a volume", lambda w: volume(w, "/etc/kubernetes/pki/etcd/")),
    spares(RULE, "a masked variable", with_variable),
    spares(RULE, "a name in capitals", lambda w: declare(w, apiServer={"certSANs": ["API.lab.test"]})),
    spares(RULE, "no port", lambda w: declare(w, controlPlaneEndpoint="192.0.2.10")),
    spares(RULE, "one client by name", lambda w: w.client("w1", "api.lab.test:6443", ["192.0.2.10"])),
    spares(RULE, "it must not be", lambda w: declare(w, etcd={"local": {"extraArgs": {"force-new-cluster": "true"}}})),
    spares(RULE, "no ConfigMap", lambda w: w.object("kubeadm-config", lambda _: None), unknown=True),
    spares(
        "manifest-drift",
        "a patch adds it",
        lambda w: w.flag("cp1", API, "event-ttl", "2h").set("cp1", "patches", {API: ["--event-ttl"]}),
    ),
]
test_rule = table(CASES)


def remedies(world, rule):
    return [(finding["host"], finding["remedy"]) for finding in world.report()["findings"] if finding["rule"] == rule]


@pytest.mark.parametrize(
    "trouble",
    [
        lambda w: w.end("cp2", API).api_answers("cp2", REFUSED),
        lambda w: w.api_answers("cp2", REFUSED),
        lambda w: w.process("cp2", API)["argv"].pop(),
    ],
    ids=["down", "caught while it starts", "not started with it yet"],
)
def test_a_flag_is_not_to_be_copied_until_it_works(world, trouble):
    world.flag("cp2", API, "audit-log-maxages", "30")
    assert "extraArgs" in str(remedies(world, "manifest-drift"))
    trouble(world)
    assert "Suspect the flag" in str(remedies(world, "manifest-drift"))
    assert "extraArgs" not in str(remedies(world, "manifest-drift"))


def test_the_api_server_that_works_sets_the_standard(world):
    for host in ("cp2", "cp3"):
        world.flag(host, API, "enable-admission-plugins", "Gone").end(host, API).api_answers(host, REFUSED)
    assert [host for host, _ in remedies(world, "api-flags-differ")] == ["cp2", "cp3"]


def test_only_the_subjects_of_patches_are_read(tmp_path):
    added = '- {op: add, path: /spec/containers/0/command/-, value: "--token=--canary"}  # --old=1\n'
    write(tmp_path, {f"{API}0+json.yaml": added, "etcd.json": '{"env": []}', f"{SCHEDULER}.bak": "--v=2"})
    assert patches.read((str(tmp_path),)) == {API: ["--token"], "etcd": ["env"]}
