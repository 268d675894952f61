"""The timers, on a controller of the lab's own."""

import json
import shutil
import sys
import time
from importlib.metadata import version

import pytest

from lab import faults, lifecycle, packages, playbooks
from lab.machines import SSH_KEY
from lab.shell import run, wait_until
from lab.topology import ADDRESS, CHECKOUT, DEBIAN, HOSTS, INVENTORY, SPARE
from plugins.plugin_utils._backup import archive
from tests.support.prometheus import firing

HOME, METRICS, RESULTS = "/home/sre", "/var/lib/prometheus/node-exporter", "/srv/100% of it"
PASSPHRASE = "Canary {{ 6 * 7 }} $x 'ü\""
SOON = "*:*:0/5"


@pytest.fixture
def controller(spare):
    """With Ansible, the collection and a key for the user sre."""
    python = spare.run("python3 --version").split()[1]
    pip = (sys.executable, "-m", "pip", "install", "-q", "--no-compile", "--only-binary=:all:")
    pinned = [f"{name}=={version(name)}" for name in ("ansible-core", "cryptography")]
    run(*pip, f"--python-version={python}", f"--target={spare.path('/opt/ansible')}", *pinned)
    spare.write("/usr/local/bin/ansible-playbook", '#!/bin/sh\nexec python3 -m ansible playbook "$@"\n')
    for part in ("meta", "playbooks", "plugins", "roles"):
        shutil.copytree(
            CHECKOUT / part, spare.path(f"{HOME}/.ansible/collections/ansible_collections/quorate/k8s/{part}")
        )
    hosts = {name: {"ansible_host": ADDRESS[name]} for name in HOSTS}
    settings = {
        "ansible_pipelining": True,
        "ansible_python_interpreter": "/usr/bin/python3",
        "ansible_host_key_checking": False,
        "quorate_thresholds": playbooks.FORGIVING,
    }
    spare.write(f"{HOME}/my hosts.json", json.dumps({"all": {"hosts": hosts, "vars": settings}}))
    spare.write(f"{HOME}/.ssh/id_ed25519", SSH_KEY.read_text())
    spare.run(f"chmod +x /usr/local/bin/*; chmod 600 {HOME}/.ssh/id_*; chown -R sre {HOME}; install -do sre {METRICS}")
    yield spare
    lifecycle.close_ssh_connections()


@pytest.fixture
def schedule(tmp_path):
    play = [{"hosts": SPARE, "gather_facts": False, "roles": ["quorate.k8s.schedule"]}]
    (tmp_path / "play.yml").write_text(json.dumps(play))
    (tmp_path / "spare.yml").write_text(json.dumps({"all": {"hosts": {SPARE: lifecycle.host_variables(SPARE)}}}))
    usual = {
        "inventory": f"{HOME}/my hosts.json",
        "user": "sre",
        "dir": RESULTS,
        "ansible": "/usr/local/bin/ansible-playbook",
        "environment": {"PYTHONPATH": "/opt/ansible"},
    }

    def install(*arguments, **given):
        variables = {f"quorate_schedule_{name}": value for name, value in (usual | given).items()}
        inventories = ("-i", INVENTORY, "-i", tmp_path / "spare.yml")
        return playbooks.ansible(*inventories, tmp_path / "play.yml", "-e", json.dumps(variables), *arguments)

    return install


@pytest.fixture
def alerts(controller, tmp_path):
    """Those that fire on what the real node_exporter serves, which runs as another user."""
    exporter = packages.unpacked(DEBIAN, "prometheus-node-exporter") / "usr/bin/prometheus-node-exporter"
    shutil.copy(exporter, controller.path("/usr/local/bin/node_exporter"))
    controller.run(
        "systemd-run --uid nobody /usr/local/bin/node_exporter --web.listen-address 127.0.0.1:9100 "
        f"--collector.disable-defaults --collector.textfile --collector.textfile.directory {METRICS}"
    )
    scrape = "curl -fs --retry 5 --retry-connrefused 127.0.0.1:9100/metrics"
    return lambda hours=1: firing(controller.run(scrape), time.time(), hours, tmp_path)


@pytest.fixture
def passphrase(controller, tmp_path):
    """The arguments that give it. The controller gets gpg."""
    run("cp", "-a", "--no-clobber", packages.unpacked(DEBIAN, "gpg") / "usr", controller.path("/"), check=False)
    (tmp_path / "secret.yml").write_text(f"quorate_backup_passphrase: !unsafe {json.dumps(PASSPHRASE)}")
    return "-e", f"@{tmp_path}/secret.yml"


def test_the_timers_run_and_publish_their_metrics(controller, schedule, tmp_path):
    done = schedule(audit=SOON, backup=SOON)
    assert done.returncode == 0, done.stdout[-3000:]
    wait_until("both have started", lambda: controller.run("systemctl list-jobs").count("quorate-") == 2)
    controller.run("systemctl stop 'quorate-*.timer'")
    wait_until("both have ended", lambda: "quorate-" not in controller.run("systemctl list-jobs"), timeout=120)
    log = controller.run("journalctl -o cat -u 'quorate-*'")
    assert "Verdict: PASS" in log, log
    assert "Backup: " in log, log
    metrics = controller.run(f"cat {METRICS}/*.prom")
    assert firing(metrics, time.time(), 1, tmp_path) == set()


@pytest.mark.soak
def test_their_metrics_fire_the_alerts_and_clear_them(controller, schedule, alerts, passphrase, inject):
    assert "a time that systemd can read" in schedule(audit="every day").stdout
    assert "find the collection and the inventory" in schedule(inventory="/missing").stdout
    assert schedule("--check").returncode == 0
    assert not controller.succeeds("ls /etc/systemd/system/quorate-* /etc/quorate")
    assert alerts() == {"AuditMissing"}
    done = schedule(*passphrase, "-vvv", "--diff", audit="yearly", backup="yearly")
    assert done.returncode == 0, done.stdout[-3000:]
    assert "changed=0" in schedule(audit="yearly", backup="yearly").stdout

    both = "systemctl start quorate-audit; systemctl start quorate-backup"
    faults.journal.begin("disabled").run("lb1", "systemctl disable haproxy", undo="systemctl enable haproxy")
    inject("power-cut:cp3")
    controller.run(both)
    assert alerts() >= {"CannotLoseAHost", "HostWouldNotReturn", "BackupPartial"}
    (path,) = controller.path(f"{RESULTS}/cluster/quorate-backups").glob("*-partial.tar.gpg")
    assert archive.verify(path, PASSPHRASE)["quorum"]
    faults.undo()
    controller.run(both)
    assert alerts() == set()
    assert alerts(hours=27) == {"AuditMissing", "BackupStale"}
    assert "Canary" not in done.stdout + done.stderr + controller.run("journalctl -u 'quorate-*'")

    assert schedule(audit="never", backup="never").returncode == 0
    assert controller.run(f"systemctl list-timers --all --no-legend 'quorate-*'; ls {METRICS}") == ""
