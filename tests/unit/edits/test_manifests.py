"""Mounts, variables and annotations in a static pod's manifest. PyYAML says what the result means."""

import copy
import json
import re
from contextlib import suppress

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from plugins.module_utils._edits import manifests
from plugins.module_utils._errors import RefusedError
from plugins.module_utils._protocol.edits import Mount
from tests.support.drafts import changes
from tests.support.world import CP, MANIFESTS, World

BARE = {
    "apiVersion": "v1",
    "kind": "Pod",
    "metadata": {"name": "kube-apiserver"},
    "spec": {"containers": [{"name": "kube-apiserver", "command": ["kube-apiserver", "--issuer=a", "--v=1"]}]},
}
KUBEADMS = World().text(CP[0], f"{MANIFESTS}/kube-apiserver.yaml")
STYLES = {
    "kubeadm": KUBEADMS,
    "bare": yaml.safe_dump(BARE),
    "name first": yaml.safe_dump(BARE, sort_keys=False),
    "empty lists": yaml.safe_dump(BARE).replace("    name: kube", "    env: []\n    volumeMounts: []\n    name: kube")
    + "  volumes: []\n",
    "no last newline": yaml.safe_dump(BARE).rstrip(),
    "crlf": yaml.safe_dump(BARE).replace("\n", "\r\n"),
}
POLICY = Mount("/etc/policy.yaml", "/etc/policy.yaml", "File", True)
in_every_style = pytest.mark.parametrize("text", STYLES.values(), ids=STYLES)


def container(pod):
    return pod["spec"]["containers"][0]


@in_every_style
def test_a_mount_is_added_once(text):
    wanted, name = yaml.safe_load(text), manifests.name_for(POLICY.point)
    container(wanted).setdefault("volumeMounts", []).append({"mountPath": POLICY.point, "name": name, "readOnly": True})
    wanted["spec"].setdefault("volumes", []).append({"hostPath": {"path": POLICY.source, "type": "File"}, "name": name})
    after = manifests.with_mount(text, "/m", POLICY)
    assert yaml.safe_load(after) == wanted
    assert manifests.with_mount(after, "/m", POLICY) == after


def test_a_declared_mount_keeps_its_name_and_may_be_written_to():
    pod = yaml.safe_load(manifests.with_mount(STYLES["bare"], "/m", Mount("/var/a b", "/logs", "", False, "123")))
    assert container(pod)["volumeMounts"] == [{"mountPath": "/logs", "name": "123"}]
    assert pod["spec"]["volumes"] == [{"hostPath": {"path": "/var/a b", "type": ""}, "name": "123"}]


def test_no_two_volumes_get_one_name():
    text = manifests.with_mount(STYLES["bare"], "/m", Mount("/a", "/a", "Directory", False, "audit"))
    with suppress(RefusedError):
        text = manifests.with_mount(text, "/m", Mount("/b", "/b", "Directory", False, "audit"))
    names = [volume["name"] for volume in yaml.safe_load(text)["spec"]["volumes"]]
    assert len(set(names)) == len(names)


def test_a_place_that_is_taken_is_refused():
    with pytest.raises(RefusedError, match="mounts something else at /etc/kubernetes/pki"):
        manifests.with_mount(KUBEADMS, "/m", Mount("/other", "/etc/kubernetes/pki", "Directory", True))


@pytest.mark.parametrize("text", ["", "kind: Pod\nspec:\n  containers:\n  - name: agent\n    command: [agent]\n"])
def test_another_pod_is_refused(text):
    with pytest.raises(RefusedError, match="starts no part of the control plane"):
        manifests.with_mount(text, "/m", POLICY)


@pytest.mark.parametrize("text", [json.dumps(BARE), json.dumps(BARE, indent=2)], ids=["one line", "indented"])
@pytest.mark.parametrize(
    "change",
    [
        lambda text: manifests.with_mount(text, "/m", POLICY),
        lambda text: manifests.with_variable(text, "/m", "A", "b"),
        lambda text: manifests.with_digest(text, "/m", "/file", b"a"),
    ],
    ids=["mount", "variable", "digest"],
)
def test_json_is_refused_and_not_garbled(text, change):
    with pytest.raises(RefusedError, match="flow style"):
        change(text)


@settings(max_examples=60)
@given(st.sampled_from(list(STYLES.values())[1:]), st.text(st.characters(codec="ascii"), max_size=8))
def test_any_value_of_a_variable_is_added_and_replaced(text, value):
    added = manifests.with_variable(text, "/m", "A", value)
    assert container(yaml.safe_load(added))["env"] == [{"name": "A", "value": value}]
    replaced = manifests.with_variable(added, "/m", "A", "true")
    assert container(yaml.safe_load(replaced))["env"] == [{"name": "A", "value": "true"}]


@pytest.mark.parametrize("values", [["b"], ["b", "a"], ["a", "b", "c"]])
@pytest.mark.parametrize("old", ["--issuer=a", "--issuer\n    - a", "--other=a"])
def test_a_repeated_flag_has_just_these_values_in_this_order(old, values):
    after = manifests.with_repeated_flag(STYLES["bare"].replace("--issuer=a", old), "/m", "issuer", values)
    command = " ".join(container(yaml.safe_load(after))["command"])
    assert re.findall(r"--issuer[= ](\w)", command) == values
    again = manifests.with_repeated_flag(after, "/m", "issuer", values)
    assert re.findall(r"--issuer[= ](\w)", " ".join(container(yaml.safe_load(again))["command"])) == values


@in_every_style
def test_a_files_digest_changes_one_annotation(text):
    first = manifests.with_digest(text, "/m", POLICY.source, b"a")
    pod, before = yaml.safe_load(first), yaml.safe_load(text)
    expected = copy.deepcopy(before)
    key = f"quorate.k8s/{manifests.name_for(POLICY.source)}"
    expected["metadata"].setdefault("annotations", {})[key] = "sha256-ca978112"
    assert pod == expected
    assert manifests.with_digest(first, "/m", POLICY.source, b"a") == first
    assert len(changes(first, manifests.with_digest(first, "/m", POLICY.source, b"b"))) == 2


@settings(max_examples=60)
@given(st.text(max_size=80))
def test_any_path_gives_a_name_that_kubernetes_accepts(name):
    assert re.fullmatch(r"[a-z0-9][a-z0-9-]{0,61}[a-z0-9]", manifests.name_for(f"/a/{name}"))
    assert manifests.name_for(f"/a/{name}") != manifests.name_for(f"/b/{name}")
