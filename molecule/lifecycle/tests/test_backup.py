"""Backups of the real cluster, and the manual's restore."""

import json
import re
import stat
import subprocess
from pathlib import Path

import pytest

from lab import cluster, lifecycle, playbooks, symptoms
from lab.cluster import ETCDCTL, FIRST
from lab.machines import Machine
from lab.shell import each
from lab.topology import CHECKOUT, CONTROL_PLANE, INVENTORY
from plugins.plugin_utils._backup import archive

PASSPHRASE = "Canary 7 {a} 'b'"
LEFT = "ls -A /var/lib/quorate-backup 2>/dev/null || true"


def backup(folder, *arguments, **variables):
    run = playbooks.play("quorate.k8s.backup", "-i", INVENTORY, *arguments, quorate_backup_dir=str(folder), **variables)
    assert {node.run(LEFT) for node in map(Machine, CONTROL_PLANE) if not node.power_is_cut} == {""}
    return run


def test_an_encrypted_backup_through_sudo(tmp_path):
    (tmp_path / "vars.json").write_text(json.dumps({"quorate_backup_passphrase": PASSPHRASE, "ansible_user": "sre"}))
    run = backup(tmp_path / "b", "-vvv", "--become", "-e", f"@{tmp_path}/vars.json", quorate_hosts="control")
    assert run.code == 0, run.output[-3000:]
    assert not re.search("Canary|PRIVATE KEY", run.output)
    path, sums = sorted((tmp_path / "b").iterdir())
    assert {stat.S_IMODE(file.stat().st_mode) for file in (path, sums)} == {0o600}
    assert b"PRIVATE KEY" not in path.read_bytes()
    manifest = archive.verify(path, PASSPHRASE)
    assert manifest["quorum"] is True
    assert manifest["etcd"]["restored"] is True
    assert sorted(manifest["hosts"]) == [*CONTROL_PLANE]
    assert {"kubeadm-config.yaml", "hosts/cp3/etc/kubernetes/pki/etcd/ca.key"} <= set(manifest["files"])


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ("etcd-authentication", "authentication on"),
        pytest.param("etcd-server-only", "clientAuth", marks=pytest.mark.soak),
    ],
)
def test_a_backup_without_the_gateway(inject, tmp_path, fault, cause):
    inject(fault)
    run = backup(tmp_path, quorate_hosts="control")
    assert run.code == 0, run.output[-3000:]
    (path,) = tmp_path.glob("*.tar")
    manifest = archive.verify(path, "")
    assert manifest["quorum"]
    assert manifest["etcd"]["restored"]
    assert sorted(member["name"] for member in manifest["members"]) == [*CONTROL_PLANE]
    assert [note for note in manifest["notes"] if "with etcdctl" in note and cause in note]


@pytest.mark.soak
def test_check_mode_writes_nothing_and_a_full_disk_is_refused(tmp_path):
    plan = backup(tmp_path / "b", "--check")
    assert plan.code == 0
    assert "Take a snapshot" in plan.output
    assert list(tmp_path.iterdir()) == []
    small = "mkdir -p /var/lib/quorate-backup; mount -t tmpfs -o size=1m small /var/lib/quorate-backup"
    each(map(Machine, CONTROL_PLANE), lambda machine: machine.run(small))
    try:
        run = backup(tmp_path / "b")
    finally:
        each(
            map(Machine, CONTROL_PLANE),
            lambda m: m.run("umount /var/lib/quorate-backup; rmdir /var/lib/quorate-backup"),
        )
    assert run.code == 2, run.output
    assert "MiB free" in run.output, run.output
    assert list((tmp_path / "b").iterdir()) == [], run.output


@pytest.mark.soak
def test_a_survivors_backup_is_marked_and_the_good_one_stays(inject, tmp_path):
    assert backup(tmp_path).code == 0
    inject("member-down:cp1", "power-cut:cp2")
    lifecycle.close_ssh_connections()
    symptoms.wait_for_api("cp3", ready=False)
    run = backup(tmp_path, quorate_backup_keep=1)
    assert run.code == 0, run.output
    assert "cp3 has no quorum" in run.output, run.output
    good, doubtful = sorted(tmp_path.glob("*.tar"))
    assert doubtful.name.endswith("-partial-no-quorum.tar")
    assert [archive.verify(path, "")["quorum"] for path in (good, doubtful)] == [True, False]


@pytest.mark.soak
def test_the_manual_restores_three_destroyed_nodes_with_their_encrypted_secrets(inject, tmp_path):
    inject("encrypted-secrets")
    cluster.wait_healthy()
    FIRST.run("kubectl create secret generic kept --from-literal=word=precious")
    assert "k8s:enc:aescbc" in FIRST.run(f"{ETCDCTL} get /registry/secrets/default/kept | tr -cd '[:print:]'")
    assert backup(tmp_path, quorate_backup_passphrase=PASSPHRASE).code == 0
    (path,) = tmp_path.glob("*.gpg")
    subprocess.run(["sha256sum", "-c", f"{path.name}.sha256"], cwd=tmp_path, check=True)
    decrypt = ["gpg", "--homedir", tmp_path, "--batch", "--no-autostart", "--pinentry-mode", "loopback"]
    plain = subprocess.run([*decrypt, "--passphrase", PASSPHRASE, "-d", path], capture_output=True, check=True).stdout
    (script,) = re.findall(r"```bash\n(.*?)```", Path(CHECKOUT, "docs/backup.md").read_text(), re.DOTALL)

    def restore(machine):
        machine.boot()
        cluster.import_images(machine)
        subprocess.run(
            machine.command("umask 077; mkdir /root/restore; tar -xp -C /root/restore"), input=plain, check=True
        )
        machine.run(script)
        assert (
            machine.run("stat -c %a /etc /var; stat -c %F /var/lib/kubelet/pki/*-current.pem")
            == "755\n755\nsymbolic link\n"
        )

    each(map(Machine, CONTROL_PLANE), lifecycle.discard)
    lifecycle.close_ssh_connections()
    each(map(Machine, CONTROL_PLANE), restore)
    cluster.wait_healthy()
    assert FIRST.run("kubectl get secret kept -o jsonpath={.data.word} | base64 -d") == "precious"
    assert "compacted" in FIRST.attempt(f"{ETCDCTL} get x --rev 1000").stderr
    audit = playbooks.audit()
    assert audit.causes == {"manifest-drift"}, audit.output  # the fault's flag is not in kubeadm's configuration
