"""Volumes, the endpoint and the version in kubeadm's configuration. PyYAML says what the result means."""

import pytest
import yaml

from plugins.module_utils._edits import kubeadm, manifests
from plugins.module_utils._errors import RefusedError
from plugins.module_utils._protocol.edits import Mount
from tests.support.drafts import changes, edit

ARGUMENTS = {
    "v1beta3": '  extraArgs:\n    event-ttl: "2h"\n',
    "v1beta4": '  extraArgs:\n  - name: event-ttl\n    value: "2h"\n',
}
LOGS = Mount("/var/log/audit", "/var/log/audit", "DirectoryOrCreate", False)


@pytest.fixture(params=ARGUMENTS)
def text(request):
    return (
        f"apiServer:\n{ARGUMENTS[request.param]}apiVersion: kubeadm.k8s.io/{request.param}\ncontrollerManager: {{}}\n"
        "kind: ClusterConfiguration\nkubernetesVersion: v1.33.5  # ours\nnetworking:\n  dnsDomain: cluster.local\n"
    )


@pytest.mark.parametrize(
    ("component", "section"),
    [
        ("kube-apiserver", "apiServer"),
        ("kube-controller-manager", "controllerManager"),
        ("kube-scheduler", "scheduler"),
    ],
)
def test_volumes_are_added_once(text, component, section):
    mounts, wanted = [LOGS, Mount("/etc/a: b", "/etc/a: b", "File", True)], yaml.safe_load(text)
    wanted.setdefault(section, {})["extraVolumes"] = [
        {
            "hostPath": mount.source,
            "mountPath": mount.point,
            "name": manifests.name_for(mount.point),
            "pathType": mount.kind,
            "readOnly": mount.read_only,
        }
        for mount in mounts
    ]
    assert yaml.safe_load(edit("kubeadm", text, {"mounts": {component: mounts}})) == wanted


def test_a_volume_that_is_declared_stays(text):
    text += f"scheduler:\n  extraVolumes:\n  - {{name: mine, hostPath: /a, mountPath: {LOGS.point}/}}\n"
    assert edit("kubeadm", text, {"mounts": {"kube-scheduler": [LOGS]}}) == text


@pytest.mark.parametrize(
    ("old", "endpoint"),
    [(None, "192.0.2.10:6443"), (" old:1", "[2001:db8::1]:6443"), (' ""', "a:1"), ("", "a:1"), (" null", "a:1")],
)
def test_the_endpoint_is_added_or_replaced(text, old, endpoint):
    text += "" if old is None else f"controlPlaneEndpoint:{old}\n"
    after = edit("kubeadm", text, {"endpoint": endpoint})
    assert yaml.safe_load(after) == {**yaml.safe_load(text), "controlPlaneEndpoint": endpoint}
    assert after.count("controlPlaneEndpoint") == 1


def test_the_endpoint_goes_into_the_right_document(text):
    after = edit("kubeadm", f"{text}---\nkind: InitConfiguration\n", {"endpoint": "a:1"})
    assert [document.get("controlPlaneEndpoint") for document in yaml.safe_load_all(after)] == ["a:1", None]


def test_what_is_declared_is_read(text):
    assert kubeadm.declared(text, "kube-apiserver").spelled("event-ttl") == ["2h"]
    assert kubeadm.declared(text, "kube-scheduler").flags == {}


def test_repeated_flags_and_variables_are_read():
    arguments = [{"name": "a", "value": "1"}, {"name": "a", "value": "2"}]
    text = yaml.safe_dump({"etcd": {"local": {"extraArgs": arguments, "extraEnvs": [{"name": "B", "value": "c"}]}}})
    assert kubeadm.declared(text, "etcd").spelled("a") == ["1", "2"]
    assert kubeadm.declared(text, "etcd").env["B"].value == "c"


def test_only_the_version_changes(text):
    assert changes(text, kubeadm.with_version(text, "1.34.3")) == [
        "- kubernetesVersion: v1.33.5  # ours",
        "+ kubernetesVersion: v1.34.3  # ours",
    ]


@pytest.mark.parametrize("empty", ["", "kind: ClusterConfiguration\n"])
def test_a_configuration_without_a_version_is_refused(empty):
    with pytest.raises(RefusedError, match="has no kubernetesVersion"):
        kubeadm.with_version(empty, "1.34.3")
