"""One trial, from a healthy lab to a healthy lab."""

from __future__ import annotations

import time
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from lab import faults, lifecycle, playbooks
from lab.campaign import observing
from lab.campaign.experiments import Experiments
from lab.campaign.results import Result
from lab.campaign.survey import Survey
from lab.faults.journal import begin, revert
from lab.machines import Machine
from lab.shell import LabError, say


def run(survey: Survey, result: Result, folder: Path) -> None:
    """Fill in the result. The lab is left as the experiments leave it."""
    try:
        _run(survey, result, folder)
    except Exception:  # noqa: BLE001 - whatever it was is reported, and the next trial can still run
        result.crash = traceback.format_exc()


@contextmanager
def _timed(result: Result, phase: str) -> Iterator[None]:
    start = time.monotonic()
    yield
    result.seconds[phase] = round(time.monotonic() - start)


def _run(survey: Survey, result: Result, folder: Path) -> None:
    with _timed(result, "control"):
        result.control = _control(folder / "control")
    observing.add_service(observing.Api())
    journal = begin("campaign")
    experiments = Experiments(observing.Api(), survey, result.fault, journal)
    with _timed(result, "ripening"):
        if result.fault.needs_reset:
            journal.needs_reset()
        printed = [journal.run(step.host, step.script, undo=step.undo) for step in result.fault.steps]
        (folder / "fault.txt").write_text(f"{result.fault.description}\n{''.join(printed)}")
        experiments.ripen()
    with _timed(result, "audit"):
        report = _audit(folder)
        if report["verdict"] != "fail" and experiments.ripen_nodes():
            report = _audit(folder)
    result.said = {key: report[key] for key in ("verdict", "survivability")}
    with _timed(result, "experiments"):
        result.truth = experiments.run(report)


def _audit(folder: Path) -> dict[str, Any]:
    done = playbooks.audit(quorate_report_dir=str(folder))
    if not done.report:
        raise LabError(f"the audit wrote no report:\n{done.output}")
    (folder / "output.txt").write_text(done.output)
    return done.report


def _control(folder: Path) -> str:
    """A lab that does not pass to begin with could never show a false PASS."""
    verdict: str = _audit(folder)["verdict"]
    if verdict != "pass":
        say(f"the healthy lab got {verdict.upper()}; resetting it")
        folder.rename(f"{folder}-before-reset")
        lifecycle.reset()
        time.sleep(10)  # until what the programs log while they start has stopped
        verdict = _audit(folder)["verdict"]
    return verdict


def restore(result: Result) -> None:
    """Undo the fault, and boot its host again so that its programs start afresh. Reset after anything worse."""
    truth, fault = result.truth, result.fault
    with _timed(result, "restoring"):
        if result.crash or not truth or not truth.serving or truth.skipped or fault.needs_reset:
            lifecycle.reset()
            return
        try:
            if fault.hosts and not fault.harmless:
                machine = Machine(fault.hosts[0])
                revert()
                machine.cut_power()
                machine.boot()
                lifecycle.close_ssh_connections()
            faults.undo()
            observing.remove_deployments(observing.Api())
        except LabError as error:
            say(f"undoing was not enough, so the lab is reset: {error}")
            lifecycle.reset()
