"""Settings, names and the endpoint, rolled out under traffic."""

import base64
import json
import os

import pytest
import yaml

from lab import cluster, releases, traffic, workloads
from lab.cluster import FIRST
from lab.machines import Machine
from lab.shell import each
from lab.topology import CONTROL_PLANE, ENDPOINT, ENDPOINT_NAME, NODES, WORKER

soak = pytest.mark.soak
API = "kube-apiserver"
NAME = "k8s.example.test"
POLICY = {
    "dest": "/etc/kubernetes/audit/policy.yaml",
    "content": "apiVersion: audit.k8s.io/v1\nkind: Policy\nrules: [{level: Metadata, verbs: [delete]}]\n",
}
AUDITING = {"audit-policy-file": POLICY["dest"], "audit-log-path": "/var/log/kubernetes/audit.log"}
LOGS = {"dest": "/var/log/kubernetes", "state": "directory"}


def on_each(script, hosts=CONTROL_PLANE):
    return each(hosts, lambda name: Machine(name).run(script).strip())


def running(component):
    return on_each(f"tr '\\0' ' ' </proc/$(pidof {component})/cmdline")


def manifests():
    return on_each("cat /etc/kubernetes/manifests/*")


def processes():
    return on_each("pidof etcd kube-apiserver kube-controller-manager kube-scheduler")


def stored():
    return FIRST.run("kubectl -n kube-system get cm kubeadm-config -o jsonpath={.data.ClusterConfiguration}")


def servers():
    """Of every client that is not tied to its own node."""
    files = on_each("grep -h server: /etc/kubernetes/*admin.conf") + on_each(
        "grep server: /etc/kubernetes/kubelet.conf", [WORKER]
    )
    published = FIRST.run("kubectl get cm -A -o yaml | grep ' server: https'")
    return {line.split()[-1] for text in (*files, published) for line in text.splitlines()}


@pytest.fixture
def rolled_out(play, done, kept):
    """Under traffic, and then a second time."""

    def run(what, **variables):
        with traffic.of_every_kind() as tallies:
            first = play("reconfigure", **variables)
        print(f"{what} failed {tallies}")
        done(first)
        assert tallies.failures == {}
        kept(tallies)
        before = processes()
        again = done(play("reconfigure", **variables))
        assert again.steps == []
        assert "changed=1" not in again.output
        assert processes() == before
        return first

    return run


def test_a_mistake_is_refused_and_a_flag_and_a_name_are_rolled_out(play, done):
    before = processes()
    refused = play("reconfigure", flags={API: {"enable-admission-plugins": "NodeRestriction,PodSecurityPolicy"}})
    assert refused.code == 2
    assert 'plugin "PodSecurityPolicy" is unknown' in refused.remediation["failure"].replace("\\", "")
    assert processes() == before

    done(play("reconfigure", flags={"kube-scheduler": {"profiling": False}}, api_names=[NAME]))
    assert all("--profiling=false" in line for line in running("kube-scheduler"))
    on_each(f"curl -fsS --cacert /etc/kubernetes/pki/ca.crt --connect-to ::127.0.0.1: https://{NAME}:6443/readyz")
    declared = yaml.safe_load(stored())
    assert NAME in declared["apiServer"]["certSANs"]
    assert declared["scheduler"]["extraArgs"] == [{"name": "profiling", "value": "false"}]


@soak
def test_a_flag_of_each_component_a_file_and_a_name_and_back(play, done, rolled_out):
    flags = {
        "etcd": {"snapshot-count": 5000},
        API: AUDITING,
        "kube-controller-manager": {"terminated-pod-gc-threshold": 100},
        "kube-scheduler": {"profiling": False},
    }
    before = manifests(), stored()
    run = rolled_out("a flag of each component and a name", flags=flags, files=[POLICY, LOGS], api_names=[NAME])
    assert len({host for host, _ in run.steps[3:7]}) == 1
    assert all("--snapshot-count=5000" in line for line in running("etcd"))
    assert on_each("ls /var/log/kubernetes") == ["audit.log"] * 3
    volumes = yaml.safe_load(stored())["apiServer"]["extraVolumes"]
    assert [volume["mountPath"] for volume in volumes] == [POLICY["dest"], LOGS["dest"]]
    done(play("rollback", allow_restarts=True))
    assert (manifests(), stored()) == before
    assert on_each("ls /etc/kubernetes/audit") == [""] * 3


@soak
def test_the_endpoint_moves_to_a_name_and_back(play, done, rolled_out):
    FIRST.run(
        f"kubectl -n kube-system create cm cni --from-literal=KUBERNETES_SERVICE_HOST={ENDPOINT.partition(':')[0]}"
    )
    FIRST.run("mkdir -p /root/.kube; cp /etc/kubernetes/admin.conf /root/.kube/config")
    refused = play("reconfigure", endpoint="nowhere.lab.test:6443")
    assert "the name does not resolve. Nothing was changed" in refused.remediation["failure"]
    for balancer in map(Machine, ("lb1", "lb2")):
        balancer.run(
            f"echo host-record={NAME},{ENDPOINT.partition(':')[0]} >>/etc/dnsmasq.conf; systemctl restart dnsmasq"
        )
    run = rolled_out("a move to a name", endpoint=f"{NAME}:6443")
    assert servers() == {f"https://{NAME}:6443"}
    assert yaml.safe_load(stored())["controlPlaneEndpoint"] == f"{NAME}:6443"
    (users,) = (note for note in run.remediation["notes"] if note.startswith("These still name"))
    assert "/root/.kube/config on cp1" in users
    assert "the ConfigMap kube-system/cni" in users
    done(play("rollback", allow_restarts=True))
    assert servers() == {f"https://{ENDPOINT}"}


@soak
def test_what_kubeadm_config_declares_is_put_in_force(rolled_out):
    def declare(config):
        config["controlPlaneEndpoint"] = f"{ENDPOINT_NAME}:6443"
        config["apiServer"]["certSANs"].append(NAME)
        config["etcd"]["local"]["serverCertSANs"] = ["etcd.example.test"]
        config["scheduler"] = {
            "extraArgs": [{"name": "v", "value": "2"}],
            "extraEnvs": [{"name": "SOME_TOKEN", "value": "hunter2hunter2"}],
            "extraVolumes": [
                {"name": "logs", "hostPath": "/var/log/s", "mountPath": "/logs", "pathType": "DirectoryOrCreate"}
            ],
        }

    cluster.reconfigure(declare)
    run = rolled_out("what kubeadm-config declares")
    assert "hunter2hunter2" not in run.output + "".join(run.files.values())
    assert all("hunter2hunter2" in text and "mountPath: /logs" in text for text in manifests())
    assert servers() == {f"https://{ENDPOINT_NAME}:6443"}


@soak
def test_mistakes_reach_no_running_program(play):
    secret = base64.b64encode(os.urandom(7)).decode()  # of no length that AES takes
    providers = [{"aescbc": {"keys": [{"name": "one", "secret": secret}]}}]
    encryption = {"apiVersion": "apiserver.config.k8s.io/v1", "kind": "EncryptionConfiguration"}
    encryption["resources"] = [{"resources": ["secrets"], "providers": providers}]
    file = {"dest": "/etc/kubernetes/encryption.yaml", "content": json.dumps(encryption)}
    on_each(f"mkdir /etc/kubernetes/audit; echo '{POLICY['content']}' >{POLICY['dest']}")
    before = processes(), manifests(), stored()
    for variables, words in (
        ({"flags": {API: {"event-ttl": "2 hours"}}}, "--event-ttl"),
        ({"flags": {API: {"authorization-mode": "Node,RABC"}}}, "RABC"),
        ({"flags": {API: {"cloud-provider": "external"}}}, "unknown flag: --cloud-provider"),
        ({"flags": {API: AUDITING}}, f"The pod does not mount {POLICY['dest']}"),
        ({"flags": {API: AUDITING}, "files": [{**POLICY, "content": "kind: Polizy"}]}, "audit policy"),
        (
            {"flags": {API: {"encryption-provider-config": file["dest"]}}, "files": [file]},
            "secret is not of the expected length",
        ),
        ({"flags": {"etcd": {"heartbeat-interval": 900}}}, "--election-timeout"),
        ({"flags": {"kube-controller-manager": {"controllers": "*,tokencleaver"}}}, "tokencleaver"),
        ({"flags": {"kube-scheduler": {"feature-gates": "NoSuchGate=true"}}}, "NoSuchGate"),
    ):
        run = play("reconfigure", "-vvv", "--diff", **variables)
        assert run.code == 2
        assert words in run.remediation["failure"], run.remediation["failure"]
        assert secret not in run.output + "".join(run.files.values())
    assert (processes(), manifests(), stored()) == before
    assert not any(secret in log for log in on_each("journalctl --no-pager"))


@soak
@pytest.mark.parametrize(
    ("component", "flags", "words"),
    [
        (API, {"authorization-mode": "RBAC"}, "the kubelet is admitted"),
        (API, {"service-account-issuer": "https://other.test"}, "running pods are admitted"),
        ("kube-controller-manager", {"controllers": "*,-replicaset"}, "a Deployment gets its pod"),
        ("etcd", {"max-request-bytes": 200}, ""),
    ],
)
def test_a_setting_that_starts_and_breaks_the_cluster_is_put_back_after_one_node(play, component, flags, words):
    before = manifests(), stored()
    with traffic.flowing() as reads:
        run = play("reconfigure", flags={component: flags}, restart_timeout=60)
    assert words in run.remediation["failure"]
    assert run.remediation["failure"].endswith("The host was put back as it was"), run.remediation["failure"]
    assert [step["state"] for step in run.remediation["steps"]] == ["failed", "planned", "planned", "planned"]
    assert (manifests(), stored()) == before
    assert reads.failures == []
    cluster.wait_healthy()
    assert not FIRST.succeeds("kubectl -n kube-system get deployment quorate-canary")


@soak
def test_one_node_without_an_endpoint_becomes_three(play, done, state):
    """As docs/endpoint.md has it. The load balancers begin with that one backend."""
    releases.reinstall(*NODES)
    for balancer in map(Machine, ("lb1", "lb2")):
        balancer.run("sed -i '/server cp[23]/d' /etc/haproxy/haproxy.cfg; systemctl reload haproxy")
    lines = cluster.init_configuration().splitlines(keepends=True)
    cluster.init("".join(line for line in lines if "controlPlaneEndpoint" not in line and "certSANs" not in line))
    command = cluster.prepare_join(Machine(WORKER), control_plane=False)
    Machine(WORKER).run(f"sed -i 's/{ENDPOINT}/{FIRST.address}:6443/' /root/kubeadm.yaml; {command}")
    workloads.install()
    FIRST.run("kubectl wait --for condition=Available deployment --all -A --timeout 90s")

    moved = play("reconfigure", endpoint=ENDPOINT)
    assert moved.code == 0, moved.output[-6000:]
    done(play("replace_node", add="cp2,cp3"))
    assert state("cp3") == ([*CONTROL_PLANE],) * 3
    assert servers() == {f"https://{ENDPOINT}"}
    done(play("audit"))
