"""Each procedure is killed at each of its steps in turn, and run again, until it ends by itself."""

import json
import re
import subprocess
import time

import pytest

from lab import playbooks, releases, traffic
from lab.cluster import ETCDCTL, FIRST
from lab.faults import external
from lab.machines import Machine
from lab.topology import ADDRESS, CONTROL_PLANE, ENDPOINT_NAME, ETCD_INVENTORY, INVENTORY, KUBERNETES
from plugins.plugin_utils._backup import archive

pytestmark = pytest.mark.soak

ALL = ([*CONTROL_PLANE],) * 3
WORKERS = "find /proc/[0-9]*/fd -lname /run/quorate/working 2>/dev/null | cut -d/ -f3"
#: Seconds into a step. A join is killed a second time, when its member is there.
MOMENTS = {"kubeadm: join": (0.2, 4), f"kubeadm: install {KUBERNETES}": (45,)}
MOMENTS |= {f"kubelet: install {KUBERNETES}": (6,), "node: take it out of traffic": (20,)}
MOMENTS |= {"etcd: set --snapshot-count=5000": (22,), "kube-apiserver: set --event-ttl=2h": (18,)}
MOMENTS |= {"files: bring ca to trusted": (25,), "files: bring ca to finished": (25,)}


def kill_work(host, seconds):
    """With what it has started. A short step may end first."""
    Machine(host).run(
        f'for i in $(seq 40); do [ -z "$({WORKERS})" ] || break; sleep 0.02; done; sleep {seconds}; '
        f"kill -9 $({WORKERS}) || true; pkill -9 -x 'kubeadm|etcdutl' || true"
    )


def begin(playbook, arguments, variables):
    command = playbooks.command("-i", INVENTORY, *arguments, f"quorate.k8s.{playbook}", "-e", json.dumps(variables))
    return subprocess.Popen(
        command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    )


@pytest.fixture
def killed_at_each_step(given, tmp_path):
    """Returns the steps. Waiting out a dead run's lock has a test of its own, so here the lock is removed."""

    def run(playbook, *arguments, once_for_each_kind=False, **variables):
        named = {f"quorate_{name}": value for name, value in {**variables, "report_dir": str(tmp_path)}.items()}
        seen, lines = [], []
        while True:
            with begin(playbook, arguments, given | named) as process:
                for line in process.stdout:
                    lines.append(line)
                    step = re.match(r"Step \d+ of \d+ on (\S+): (.*)", line)
                    name = step and (step[1], re.sub(r" \(\w+\)", "", step[2]))
                    name = ("", " ".join(step[2].split()[:3])) if step and once_for_each_kind else name
                    moments = MOMENTS.get(step[2].partition(",")[0], (0.2,))[seen.count(name) :] if step else ()
                    if moments:
                        seen.append(name)
                        process.kill()  # its worker still sends the step
                        kill_work(step[1], moments[0])
                        break
            (tmp_path / "output").write_text("".join(lines))
            if process.returncode >= 0:
                break
            time.sleep(1)
            for machine in (machine for machine in map(Machine, ADDRESS) if machine.running):
                machine.run("rm -f /run/quorate/lease")
        print(f"{playbook} was killed at {len(seen)} steps:", *(f"\n  {host} {title}" for host, title in seen))
        assert process.returncode == 0, "".join(lines)[-6000:]
        assert json.loads((tmp_path / "report.json").read_text())["verdict"] == "pass", "".join(lines)[-6000:]
        return {title.partition(":")[0] for _, title in seen}

    return run


def test_a_replacement(killed_at_each_step, reinstall, state):
    """Of a host that was installed again under its old name and address."""
    reinstall("cp2")
    time.sleep(8)  # etcd may have lost its leader
    with traffic.flowing(writes=True) as writes:
        kinds = killed_at_each_step("replace_node", remove="cp2", add="cp2")
    assert kinds == {"images", "haproxy", "etcd", "node", "kubeadm"}
    assert state("cp2") == ALL
    assert writes.acknowledged <= set(FIRST.run("kubectl get configmaps -o name").replace("configmap/", "").split())
    assert writes.failures == []


def test_a_recovery(killed_at_each_step, play, demand, power_off, reinstall, state):
    """One old member is fenced, and the other's host is new."""
    FIRST.run("kubectl create configmap kept")
    reinstall("cp1")
    Machine("cp2").run("systemctl stop kubelet; pkill -9 -x etcd; truncate -s 9000 /var/lib/etcd/member/snap/db")
    time.sleep(5)
    kinds = killed_at_each_step("recover_quorum", **demand(play("recover_quorum")))
    assert {"etcd", "fence", "wait", "kubeadm"} <= kinds
    assert state("cp1") == ALL
    assert FIRST.succeeds("kubectl get configmap kept")


def test_a_restore_of_external_etcd(killed_at_each_step, inject, play, demand, reinstall, state, tmp_path):
    inject("external-etcd")
    FIRST.run("kubectl create configmap kept")
    assert play("backup", "-i", ETCD_INVENTORY).code == 0
    reinstall("e1", "e2", "e3")
    for name in ("e2", "e3"):
        external.install(Machine(name))
    Machine("e1").run("useradd --system other; useradd --system member; rm -rf /var/lib/etcd")
    asked = {"restore": str(next(tmp_path.glob("backups/*.tar"))), "survivor": "e1"}
    asked |= demand(play("recover_quorum", "-i", ETCD_INVENTORY, **asked))
    assert {"files", "etcd", "wait"} <= killed_at_each_step("recover_quorum", "-i", ETCD_INVENTORY, **asked)
    assert state("cp1", "e3")[0] == ["e1", "e2", "e3"]
    assert FIRST.succeeds("kubectl get configmap kept") is True


@pytest.mark.parametrize("moment", ["Take the snapshot", "(item=cp", "Write the archive"])
def test_a_backup(play, given, tmp_path, moment):
    with begin("backup", (), given) as process:
        began = False
        for line in process.stdout:
            began |= "Take the snapshot" in line
            if began and moment in line:
                time.sleep(1 if moment.startswith("Take") else 0.05)
                process.kill()
                break
    assert process.returncode == (-9)
    assert play("backup").code == 0
    made = list(tmp_path.glob("backups/*.tar"))
    assert {archive.verify(path, "")["quorum"] for path in made} == {True}


def test_a_rollout(killed_at_each_step):
    flags = {"etcd": {"snapshot-count": 5000}, "kube-apiserver": {"event-ttl": "2h"}, "kube-scheduler": {"v": 2}}
    asked = {"flags": flags, "api_names": "k8s.example.test", "endpoint": f"{ENDPOINT_NAME}:6443"}
    with traffic.flowing(writes=True) as writes:
        kinds = killed_at_each_step("reconfigure", once_for_each_kind=True, **asked)
    assert kinds >= {*flags, "certificates", "endpoint", "kubeconfig", "stored kubeconfig", "kubeadm's configuration"}
    assert all(Machine(name).succeeds("pgrep -f -- '[-]-event-ttl=2h'") for name in CONTROL_PLANE)
    assert writes.failures == []


def test_an_upgrade_from_a_folder(killed_at_each_step, upgrading):
    releases.create_previous()
    with traffic.flowing(writes=True) as writes:
        kinds = killed_at_each_step("upgrade", once_for_each_kind=True, binaries_dir=releases.BINARIES_DIR, **upgrading)
    assert kinds == {"images", "node", "kubeadm", "kubelet"}
    assert FIRST.run("kubectl get nodes --no-headers | awk '{print $2, $5}'") == f"Ready v{KUBERNETES}\n" * 4
    assert writes.failures == []


def test_a_rotation_and_its_way_back(killed_at_each_step, play, done, cluster_id):
    files = "cd /etc/kubernetes/pki; cat ca.crt ca.key etcd/ca.crt etcd/ca.key front-proxy-ca.crt sa.pub sa.key"
    before = [Machine(name).run(files) for name in CONTROL_PLANE]
    FIRST.run("kubectl create secret generic planted --from-literal key=precious")
    names = "ca,etcd-ca,front-proxy-ca,service-account-key,encryption-key"
    with traffic.flowing(writes=True) as writes:
        kinds = killed_at_each_step("rotate", once_for_each_kind=True, rotate=names, confirm=cluster_id)
        (finding, *_) = done(play("rollback", allow_restarts=True)).findings("rotation-under-way")
        assert "is at the stage trusted" in finding["message"]
        assert done(play("rollback", allow_restarts=True)).findings("rotation-under-way") == []
    print(f"there and back failed {writes}")
    assert kinds >= {"keys", "stage", "files", "published CAs", "tokens", "resources"}
    assert [Machine(name).run(files) for name in CONTROL_PLANE] == before
    assert "precious" in FIRST.run(f"{ETCDCTL} get /registry/secrets/default/planted | tr -cd ' -~'")
    assert writes.failures == []


def test_the_last_stage_of_a_rotation(killed_at_each_step, play, done, cluster_id):
    old, asked = FIRST.read("/etc/kubernetes/pki/ca.crt"), {"rotate": "ca", "confirm": cluster_id}
    done(play("rotate", **asked))
    Machine("cp2").run("kubeadm certs renew all")
    assert {finding["host"] for finding in play("audit").findings("rotation-broken")} == {"cp2"}
    with traffic.flowing(writes=True) as writes:
        kinds = killed_at_each_step("rotate", once_for_each_kind=True, rotate_until="finished", **asked)
    assert kinds >= {"stage", "add-ons", "files", "published CAs"}
    assert old not in FIRST.read("/etc/kubernetes/pki/ca.crt")
    assert writes.failures == []
