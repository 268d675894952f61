"""The base of the private actions that run on the controller alone."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Any, ClassVar

from ansible.plugins.action import ActionBase

from ...module_utils._records.snapshot import Snapshot
from .._audit.settings import Settings
from .._common.errors import QuorateError
from .._common.words import printable
from .._findings import policy
from .._fixes.originals import Sources
from .._fleet import index
from .._proposed.proposal import Proposal
from .._reports import files, terminal
from .._reports.recording import record
from . import arguments, mistakes, screen


class ControllerAction(ActionBase):
    #: `act` gets these arguments checked and converted, and any others as they are.
    ARGUMENTS: ClassVar[arguments.Spec] = {}
    _requires_connection = False

    def act(self, args: dict[str, Any], task_vars: dict[str, Any]) -> Mapping[str, object]:
        raise NotImplementedError

    def run(self, tmp: None = None, task_vars: dict[str, object] | None = None) -> dict[str, object]:
        super().run(tmp, task_vars)
        try:
            mistakes.require_library("cryptography")
            return {"changed": False, **self.act(arguments.validate(self.ARGUMENTS, self._task.args), task_vars or {})}
        except QuorateError as error:
            return {"changed": False, **failed(error)}


def failed(why: object) -> dict[str, object]:
    """The fields that make a task fail, or none if there is no reason. `explained` tells it from a crash."""
    return {"failed": True, "explained": True, "msg": printable(str(why))} if why else {}


def _failed_verdict(verdict: str, why: str | None) -> dict[str, object]:
    """Ansible shows it under a host's name and a task's file, neither of which is at fault."""
    return failed(why and f"{why} This is the verdict ({verdict.upper()}), and not an error of a task.")


def report_folder(args: Mapping[str, object]) -> Path:
    folder = files.folder_of("quorate_report_dir", args["report_dir"])
    files.prepare(folder)
    return folder


def publish(
    snapshot: Snapshot,
    settings: Settings,
    folder: Path,
    sources: Sources | None = None,
    proposal: Proposal | None = None,
) -> dict[str, object]:
    """Judge, write the files and show the summary. Returns the task's result."""
    report, fixes = record(snapshot, settings, folder, sources, proposal=proposal)
    screen.show(f"\n{terminal.render(report, str(folder), fixes, screen.launcher())}")
    result = {"verdict": report["verdict"], "counts": report["counts"], "report": str(folder / "report.json")}
    return {**result, **_failed_verdict(report["verdict"], policy.failure(report, settings.fail_on))}


def publish_index(entries: list[index.ClusterEntry], folder: Path) -> dict[str, object]:
    fleet = index.build(entries)
    index.write(fleet, folder)
    screen.show(f"\n{index.summary(fleet, folder)}")
    result = {"verdict": fleet["verdict"], "counts": fleet["counts"], "report": str(folder / "index.json")}
    verdicts = {entry["name"]: entry["verdict"] for entry in fleet["clusters"]}
    return {**result, "clusters": verdicts, **_failed_verdict(fleet["verdict"], index.failure(fleet))}
