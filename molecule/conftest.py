import json

import pytest
import testinfra

from lab import faults, lifecycle, playbooks
from lab.machines import Machine
from lab.topology import INVENTORY, SPARE


@pytest.fixture(autouse=True, scope="session")
def _running_lab():
    assert lifecycle.is_up(), "the lab is not running"
    faults.undo()


@pytest.fixture
def inject():
    """Inject faults by name. They are undone after the test, which also checks that the cluster recovers."""
    yield lambda *specs: [faults.inject(spec) for spec in specs]
    faults.undo()


@pytest.fixture
def spare():
    machine = Machine(SPARE)
    machine.boot()
    yield machine
    lifecycle.discard(machine)


@pytest.fixture
def on():
    """A testinfra host, over SSH."""
    return lambda name: testinfra.get_host(f"ansible://{name}", ansible_inventory=str(INVENTORY))


@pytest.fixture
def module(tmp_path):
    """Run one of the collection's modules in check mode, and return its result."""

    def run(host, name, variables=None, **options):
        result = tmp_path / "result.json"
        save = {"content": "{{ out | to_json }}", "dest": str(result), "mode": "600"}
        tasks = [
            {f"quorate.k8s.{name}": options, "register": "out", "ignore_errors": True, "check_mode": True},
            {"ansible.builtin.copy": save, "delegate_to": "localhost"},
        ]
        play = {"hosts": host, "gather_facts": False, "tasks": tasks}
        (tmp_path / "play.yml").write_text(json.dumps([play]))
        done = playbooks.ansible("-i", INVENTORY, tmp_path / "play.yml", "-e", json.dumps(variables or {"_": 0}))
        assert done.returncode == 0, done.stdout + done.stderr
        return json.loads(result.read_text())

    return run
