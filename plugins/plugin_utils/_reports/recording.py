"""From a snapshot to the files in the report folder."""

from __future__ import annotations

from pathlib import Path

from ...module_utils._records.snapshot import Snapshot
from .._audit import auditing
from .._audit.settings import Settings
from .._common.errors import QuorateError
from .._details import detailing
from .._findings.report import DrillResult, Report
from .._fixes import patch
from .._fixes.originals import Sources
from .._proposed.proposal import Proposal
from . import files, formats
from .drills import failed_drills

_BLAME = "The snapshot is damaged, or this is a bug"


def record(  # noqa: PLR0913
    snapshot: Snapshot,
    settings: Settings,
    folder: Path,
    sources: Sources | None = None,
    drills: list[DrillResult] | None = None,
    *,
    proposal: Proposal | None = None,
) -> tuple[Report, str]:
    """Returns the report, and a sentence about the patch.

    With a proposal, only snapshot.json is of the real cluster.
    """
    try:
        if proposal:
            from .._proposed import judging  # noqa: PLC0415

            audit, judged, sources = judging.evaluate(snapshot, settings, proposal, sources or {})
        else:
            audit, judged = auditing.evaluate(snapshot, settings), snapshot
    except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError) as error:
        raise QuorateError(f"the snapshot is damaged, or this is a bug: {_unexpected(error)}") from error
    if drills is not None:
        audit.report["drills"] = drills
        if failed_drills(audit.report):
            audit.report["verdict"] = "fail"
    texts = {"snapshot.json": files.as_json(snapshot)}
    try:
        fixes = patch.make(audit, judged, sources or {}, settings.anonymous_auth)
        summary = fixes.summary()
    except Exception as error:  # noqa: BLE001 - as for a rule: the findings still stand
        fixes = patch.Patch()
        summary = f"fixes.patch is empty: making it crashed with {type(error).__name__}. {_BLAME}."
    texts["fixes.patch"] = fixes.render()
    try:
        detailing.add(audit, fixes, sources or {})
        texts |= {name: render(audit.report) for name, render in formats.WRITERS.items()}
    except Exception as error:
        files.write_together(folder, {**texts, "report.json": files.as_json(audit.report)}, stale=formats.WRITERS)
        raise QuorateError(
            f"making the reports crashed with {type(error).__name__}. {_BLAME}. {folder}/report.json is written"
        ) from error
    files.write_together(folder, {**texts, "report.json": files.as_json(audit.report)})
    return audit.report, summary


def _unexpected(error: Exception) -> str:
    if isinstance(error, KeyError):
        return f"a record in it lacks the key {error}"
    return f"its evidence has an unexpected shape ({type(error).__name__})"
