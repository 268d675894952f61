import json
import re

import pytest

from lab import cluster, lifecycle, playbooks, releases
from lab.cluster import ETCDCTL
from lab.machines import Machine
from lab.shell import each
from lab.topology import IGNORED_CHECKS, INVENTORY, KUBERNETES, PROXIES, SPARE


@pytest.fixture
def listed(tmp_path):
    """The arguments that add a spare host to the inventory, at its end."""

    def arguments(name):
        group = {"hosts": {name: lifecycle.host_variables(name)}}
        (tmp_path / f"{name}.yml").write_text(json.dumps({"all": {"children": {"spare": group}}}))
        return "-i", tmp_path / f"{name}.yml"

    yield arguments
    lifecycle.close_ssh_connections()


@pytest.fixture
def with_spare(listed):
    return listed(SPARE)


@pytest.fixture
def given(tmp_path, inject):
    inject("needs-reset")
    return {
        "quorate_backup_dir": str(tmp_path / "backups"),
        "quorate_join_configuration": cluster.JOIN_CONFIGURATION,
        "quorate_thresholds": playbooks.FORGIVING,
    }


@pytest.fixture
def play(given, tmp_path):
    """One of the collection's playbooks. Its variables are named without `quorate_`."""

    def run(playbook, *arguments, **variables):
        named = {f"quorate_{name}": value for name, value in variables.items()}
        done = playbooks.play(f"quorate.k8s.{playbook}", "-i", INVENTORY, *arguments, **given | named)
        with (tmp_path / "output").open("a") as kept:
            kept.write(done.output)
        return done

    return run


@pytest.fixture
def done():
    def check(run):
        assert run.code == 0, run.output[-6000:]
        assert run.report.get("verdict") == "pass", run.output[-6000:]
        return run

    return check


@pytest.fixture
def demand():
    """The variables that an unconfirmed recovery asks for."""

    def read(run):
        assert run.code == 2, run.output[-6000:]
        assert "Nothing was restored" in run.output, run.output[-6000:]
        return dict(re.findall(r"-e quorate_(\w+)=(\S+)", run.remediation["failure"]))

    return read


@pytest.fixture
def state():
    """The members, the control-plane Nodes, and the backends that are up."""

    def read(host, member=None):
        members = Machine(member or host).run(f"{ETCDCTL} member list").splitlines()
        nodes = Machine(host).run("kubectl get nodes -l node-role.kubernetes.io/control-plane -o name")
        up = sorted(name for name, status in cluster.backends(Machine(PROXIES[0])).items() if status == "UP")
        return sorted(line.split(", ")[2] for line in members), re.findall(r"node/(\S+)", nodes), up

    return read


@pytest.fixture
def power_off():
    def halt(*names):
        each(map(Machine, names), Machine.halt)
        lifecycle.close_ssh_connections()

    return halt


@pytest.fixture
def reinstall():
    return releases.reinstall


@pytest.fixture
def kept():
    """Check that the cluster has every write that it has acknowledged."""

    def check(tallies):
        names = cluster.FIRST.run("kubectl get configmaps -o name").replace("configmap/", "").split()
        assert tallies.new_writes.acknowledged
        assert tallies.new_writes.acknowledged <= set(names)

    return check


@pytest.fixture
def upgrading():
    """The variables of an upgrade. The lab has no registry, an old CoreDNS, and a pause image that no Job can use."""
    both = {"imagePullPolicy": "Never", "skipPhases": ["addon/coredns"]}
    apply = {
        **both,
        "ignorePreflightErrors": [*IGNORED_CHECKS, "CoreDNSUnsupportedPlugins", "CoreDNSMigration", "CreateJob"],
    }
    node = {**both, "ignorePreflightErrors": IGNORED_CHECKS}
    return {"version": KUBERNETES, "upgrade_configuration": {"apply": apply, "node": node}}


@pytest.fixture
def cluster_id():
    status = json.loads(cluster.FIRST.run(f"{ETCDCTL} endpoint status -w json"))[0]["Status"]
    return format(status["header"]["cluster_id"], "x")
