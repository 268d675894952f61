"""Files, settings and programs' answers. The lab's tests ask the real programs."""

import base64
import json
import sys
import time
from pathlib import Path

import pytest
from cryptography.hazmat.primitives.asymmetric import rsa

from plugins.module_utils._boot import asking, cni, files, registries, runtime
from plugins.module_utils._formats import proxy_env, toml
from plugins.module_utils._formats.addresses import parse_target
from tests.support import pki
from tests.support.files import write

PAIR = pki.issue("a", key=rsa.generate_private_key(65537, 2048))
PROGRAM = Path(sys.executable).read_bytes()


def kubeconfig(**changes):
    data = {name: base64.b64encode(text.encode()).decode() for name, text in (("c", PAIR.pem), ("k", PAIR.key_pem))}
    document = {
        "clusters": [{"name": "c", "cluster": {"server": "https://a", "certificate-authority-data": data["c"]}}],
        "users": [{"name": "u", "user": {"client-certificate-data": data["c"], "client-key-data": data["k"]}}],
        "contexts": [{"name": "x", "context": {"cluster": "c", "user": "u"}}],
        "current-context": "x",
    }
    return json.dumps(document | changes)


def with_another_letter(text, line):
    lines = text.split("\n")
    lines[line] = ("A" if lines[line][0] != "A" else "B") + lines[line][1:]
    return "\n".join(lines)


@pytest.mark.parametrize(
    ("kind", "content", "flaw"),
    [
        ("key", PAIR.key_pem, None),
        ("key", pki.issue("ec").key_pem, None),
        ("key", "", "is empty"),
        ("key", PAIR.pem, "no sound private key"),
        ("key", with_another_letter(PAIR.key_pem, 10), "no sound private key"),
        ("certificate", PAIR.pem + PAIR.key_pem, None),
        ("certificate", PAIR.pem[:300] + PAIR.pem[365:], "no sound certificate"),
        ("kubeconfig", kubeconfig(), None),
        ("kubeconfig", kubeconfig(users=[{"name": "u", "user": {"token": "t"}}]), None),
        ("kubeconfig", kubeconfig(users=[{"name": "u", "user": {}}]), "no client certificate"),
        ("kubeconfig", kubeconfig(**{"current-context": "y"}), "current context"),
        ("yaml", "a: &anchor b\n", None),
        ("yaml", b"a: \xff\n", "not text"),
        ("yaml", "a: [\n", "line 2"),
        ("json", "{", "not JSON"),
        ("environment", "", None),
        ("program", PROGRAM, None),
        ("program", PROGRAM[: len(PROGRAM) // 2], "cut off"),
        ("program", bytes(100), "no program"),
        ("program", "#!/bin/gone\n", "interpreter"),
        ("script", "exit 0\n", None),
        ("script", b"#!/bin/sh\n# pr\xfcfen \x1b[1m\n", None),
        ("script", b"#!/bin/sh\n\0\0", "not text"),
        ("folder", "", "not a folder"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_what_is_wrong_with_a_file(tmp_path, kind, content, flaw):
    path = write(tmp_path, {"f": content}) / "f"
    path.chmod(0o755)
    found = files.flaw(str(path), kind)
    assert flaw in found if flaw else found is None


def test_a_file_that_is_older_than_its_process_is_not_read(tmp_path):
    path, inventory = str(write(tmp_path, {"f": "a: ["}) / "f"), files.Inventory()
    assert inventory.check("a", path, "yaml", "--f", time.time() + 1)
    assert not inventory.check("a", path, "yaml", "--f", time.time() - 9)


def test_a_newer_file_that_only_its_program_could_judge_is_noted(tmp_path):
    path, inventory = str(write(tmp_path, {"f": "a: b"}) / "f"), files.Inventory()
    assert inventory.check("a", path, "yaml", "--f", time.time() - 9)
    assert inventory.notes == [{"program": "a", "path": path, "role": "--f", "changed": True}]


def ask(tmp_path, name, script):
    program = write(tmp_path, {name: f"#!/bin/sh\n{script}\n"}) / name
    program.chmod(0o755)
    return asking.test(name, asking.Command([str(program), "-x"], {}, "", 1), running=True)[0]


def test_an_old_keepalived_is_only_asked_for_its_version(tmp_path):
    assert "skipped" in ask(tmp_path, "keepalived", f'echo "$@" >>{tmp_path}/calls; echo Keepalived v1.3.5')
    assert set((tmp_path / "calls").read_text().split()) == {"--version"}


def test_what_keepalived_quotes_is_not_kept(tmp_path):
    found = ask(tmp_path, "keepalived", "[ $1 = -x ] || exec echo v2.2.8; echo \"Unknown keyword 'hunter2'\"; exit 5")
    assert found == {"ok": None, "complaints": ["Unknown keyword REDACTED"]}


def test_a_program_that_hangs_has_said_nothing(tmp_path):
    assert ask(tmp_path, "containerd", "exec sleep 9") == {"skipped": "it did not end in time"}


@pytest.mark.parametrize(
    ("no_proxy", "url", "exempt"),
    [
        ("", "https://127.0.0.1:2379", True),
        ("", "https://10.0.0.1", False),
        ("*", "https://10.0.0.1", True),
        ("a, 10.0.0.0/8", "https://10.0.0.1", True),
        ("10.0.0.*", "https://10.0.0.1", False),
        (".0.1", "https://10.0.0.1", False),
        ("10.0.0.1:6443", "https://10.0.0.1:2379", False),
        ("fd00::/8", "https://[fd00::1]:6443", True),
        ("fd00::1", "https://[fd00::1]:6443", True),
        ("10.0.0.0/8", "https://api.example", False),
        ("Example", "https://api.example", True),
        ("ample", "https://api.example", False),
        ("*.example", "https://api.example", True),
        (".api.example", "https://api.example", False),
        ("", "http://10.0.0.1", True),
    ],
)
def test_what_no_proxy_exempts(no_proxy, url, exempt):
    assert (proxy_env.proxy_for({"https_proxy": "p:1", "NO_PROXY": no_proxy}, parse_target(url)) == "") is exempt


@pytest.mark.parametrize(
    ("plugin", "sandbox"),
    [
        ('"io.containerd.grpc.v1.cri"', '[plugins."io.containerd.grpc.v1.cri"]\n sandbox_image = "p:1" # now'),
        ("'io.containerd.cri.v1.runtime'", "[plugins.'io.containerd.cri.v1.images'.pinned_images]\n sandbox = 'p:1'"),
    ],
)
def test_both_versions_of_containerd_s_configuration(plugin, sandbox):
    runtimes = f"[plugins.{plugin}.containerd.runtimes"
    text = f"{sandbox}\n{runtimes}.runc.options]\nSystemdCgroup = true\n{runtimes}.kata.options]\nSystemdCgroup = false"
    found = runtime.from_settings("", toml.read(text), "/root")
    assert found.sandbox == "p:1"
    assert found.cgroup_driver == "systemd"


def test_mirrors_and_proxies_are_where_a_pull_would_go(tmp_path, monkeypatch):
    monkeypatch.setattr(registries.system, "resolve", lambda name, _: {"addresses": []})
    write(tmp_path, {"r.example/hosts.toml": '[host."http://127.0.0.1:5000"]\n'})
    engine = runtime.Runtime("containerd", settings=toml.read(f'[a.registry]\nconfig_path = "{tmp_path}"'))
    assert registries.sources(engine, "r.example/a:1", 1) == {
        "127.0.0.1": {"error": None},
        "r.example": {"error": "unresolved"},
    }
    engine.env = {"HTTPS_PROXY": "http://user:secret@proxy.example:3128"}
    assert list(registries.sources(engine, "nginx", 1)) == ["proxy.example"]


def test_the_first_network_and_its_plugins_count(tmp_path):
    engine = runtime.Runtime(
        "crio", settings=toml.read(f'network_dir = "{tmp_path}"\nplugin_dirs = [\n"{tmp_path}",\n]')
    )
    assert cni.probe(engine)["flaw"] == "holds no configuration"
    write(
        tmp_path, {"10.conflist": '{"plugins": [{"type": "a", "ipam": {"type": "b"}}]}', "20.conf": "{", "a": PROGRAM}
    )
    (tmp_path / "a").chmod(0o755)
    assert cni.probe(engine) == {"path": f"{tmp_path}/b", "flaw": "does not exist", "installers": None}
    (tmp_path / "b").symlink_to("a")
    assert "flaw" not in cni.probe(engine)
