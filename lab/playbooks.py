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

from lab.shell import run
from lab.topology import INVENTORY

PLAYBOOK = Path(sys.executable).parent / "ansible-playbook"


@dataclass
class Run:
    code: int
    output: str
    report: dict[str, Any]
    snapshot: dict[str, Any]

    def findings(self, rule: str, host: str | None = None) -> list[dict[str, Any]]:
        return [f for f in self.report["findings"] if f["rule"] == rule and host in (None, f["host"])]

    @property
    def causes(self) -> set[str]:
        """The rules of the findings above info that follow from no other."""
        return {f["rule"] for f in self.report["findings"] if f["severity"] != "info" and not f["caused_by"]}


def ansible(*arguments: str | Path) -> subprocess.CompletedProcess[str]:
    """With Ansible's defaults, whatever the caller's own settings are."""
    inherited = [word for name in os.environ if name.startswith("ANSIBLE_") for word in ("-u", name)]
    return run("env", *inherited, PLAYBOOK, *arguments, check=False)


def play(playbook: str, *arguments: str | Path, **variables: Any) -> Run:
    with tempfile.TemporaryDirectory() as folder:
        done = ansible(playbook, *arguments, "-e", json.dumps({"quorate_report_dir": folder, **variables}))
        written = {file.stem: json.loads(file.read_text()) for file in Path(folder).glob("*.json")}
    return Run(done.returncode, done.stdout + done.stderr, written.get("report", {}), written.get("snapshot", {}))


def audit(*arguments: str, **variables: Any) -> Run:
    """Restarts and elections that earlier faults caused are not held against the cluster, unless asked for."""
    forgiving = {"quorate_thresholds": {"api_restarts": 1000, "etcd_leader_changes": 1000}}
    return play("quorate.k8s.audit", "-i", INVENTORY, *arguments, **forgiving | variables)
