"""Running the collection against the lab, as a user would."""

from __future__ import annotations

import json
import os
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from lab.shell import LabError, run
from lab.topology import CHECKOUT, INVENTORY

#: The folder of Ansible's programs. `make soak` points it at other versions.
ANSIBLE = Path(os.environ.get("QUORATE_ANSIBLE") or Path(sys.executable).parent)
PLAYBOOK = ANSIBLE / "ansible-playbook"
#: What earlier faults and a busy machine leave in the counters is not held against the cluster, unless asked for.
FORGIVING = {"api_restarts": 1000, "etcd_leader_changes": 1000, "etcd_fsync_warning_ms": 10000}


#: The tasks of a playbook that reboots its hosts through the gate.
ENTER_GATE = {"ansible.builtin.import_role": {"name": "quorate.k8s.gate"}}
LEAVE_GATE = {"ansible.builtin.import_role": {"name": "quorate.k8s.gate", "tasks_from": "leave"}}
REBOOT = {
    "ansible.builtin.command": {"argv": [sys.executable, "-m", "lab", "reboot", "{{ inventory_hostname }}"]}
    | {"chdir": str(CHECKOUT)},
    "delegate_to": "localhost",
    "vars": {"ansible_python_interpreter": sys.executable},
}


@dataclass
class Run:
    code: int
    output: str
    report: dict[str, Any]
    snapshot: dict[str, Any]
    remediation: dict[str, Any]
    patch: str
    #: Every file's text, by its name.
    files: dict[str, str]

    def findings(self, rule: str, host: str | None = None) -> list[dict[str, Any]]:
        return [f for f in self.report["findings"] if f["rule"] == rule and host in (None, f["host"])]

    @property
    def steps(self) -> list[tuple[str, str]]:
        """Of a repair: each step's host, and what it changes."""
        return [(step["host"], step["title"].partition(":")[0]) for step in self.remediation["steps"]]

    @property
    def confirmed(self) -> set[str]:
        """The rules that the logs point to and the evidence confirms."""
        return {rule for diagnosis in self.report["diagnoses"] for rule in diagnosis["confirmed"]}

    @property
    def causes(self) -> set[str]:
        """The rules of the findings above info that follow from no other."""
        if not self.report:
            raise LabError(f"no report was written:\n{self.output}")
        return {f["rule"] for f in self.report["findings"] if f["severity"] != "info" and not f["caused_by"]}


def command(*arguments: str | Path) -> list[str | Path]:
    """With the defaults, not the caller's settings. It yields to the cluster, whose cores it shares."""
    settings = [name for name in os.environ if name.startswith(("ANSIBLE_", "PYTHONDONTWRITEBYTECODE"))]
    inherited = [word for name in settings for word in ("-u", name)]
    return ["nice", "-n", "5", "env", *inherited, PLAYBOOK, *arguments]


def ansible(*arguments: str | Path) -> subprocess.CompletedProcess[str]:
    return run(*command(*arguments), check=False, timeout=2400)


def play(playbook: str, *arguments: str | Path, **variables: Any) -> Run:
    with tempfile.TemporaryDirectory() as folder:
        done = ansible(playbook, *arguments, "-e", json.dumps({"quorate_report_dir": folder, **variables}))
        at = Path(variables.get("quorate_report_dir", folder))
        written = {file.name: file.read_text() for file in at.glob("*.*")}
    report, snapshot, remediation = (
        json.loads(written.get(f"{name}.json", "{}")) for name in ("report", "snapshot", "remediation")
    )
    return Run(
        done.returncode,
        done.stdout + done.stderr,
        report,
        snapshot,
        remediation,
        written.get("fixes.patch", ""),
        written,
    )


def audit(*arguments: str, **variables: Any) -> Run:
    return play("quorate.k8s.audit", "-i", INVENTORY, *arguments, **{"quorate_thresholds": FORGIVING} | variables)


def remediate(*arguments: str, **variables: Any) -> Run:
    return play("quorate.k8s.remediate", "-i", INVENTORY, *arguments, **{"quorate_thresholds": FORGIVING} | variables)


def rollback(*arguments: str, **variables: Any) -> Run:
    return play("quorate.k8s.rollback", "-i", INVENTORY, *arguments, **{"quorate_thresholds": FORGIVING} | variables)
