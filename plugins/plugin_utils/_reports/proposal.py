"""What a report says of a proposal, in sentences. The terminal, Markdown and HTML share this."""

from __future__ import annotations

from collections.abc import Iterator

from .._common.words import listing
from .._findings.report import FindingSummary, ProposedFile, Report
from . import digest

_TESTS = {"passed": "passes its program's test", "rejected": "REJECTED", "not-run": "not tested"}
_ANSWERS = {
    ("survives", False): "Could no longer be lost",
    ("returns", False): "Would not return",
    ("survives", None): "Not known whether it can be lost",
    ("returns", None): "Not known whether it would return",
    ("survives", True): "Could then be lost",
    ("returns", True): "Would then return",
}


def files(report: Report) -> list[tuple[str, str]]:
    """Each proposed file's name in the folder, and what became of it."""
    entries = report["proposal"]["files"] if "proposal" in report else []
    return [(entry["host"] + entry["path"], outcome(entry)) for entry in entries]


def outcome(entry: ProposedFile) -> str:
    if entry["status"] == "not-checked":
        return f"NOT CHECKED: {entry['detail']}"
    said = ", ".join(filter(None, [entry["status"], _TESTS.get(entry["test"] or "")]))
    return f"{said}: {entry['detail']}" if entry["detail"] else said


def changes(report: Report) -> list[tuple[str, str]]:
    """What would change, each under a label."""
    return list(_changes(report)) if "proposal" in report else []


def _changes(report: Report) -> Iterator[tuple[str, str]]:
    proposal, baseline = report["proposal"], report["baseline"]
    if not baseline:
        return
    if proposal["stops_serving"]:
        yield "Outage", "the API would stop serving some or all of its clients"
    new = [group for group in digest.groups(report, folded=False) if group.first["baseline"] == "new"]
    for group in (group for group in new if not group.first["waived"]):
        yield f"New {group.first['severity']}", _finding(group.first, group.hosts)
    for label, gone in (("Goes", baseline["fixed"]), ("May go", baseline["not_checked"])):
        for old in gone:
            yield label, _finding(old, [old["host"]] if old["host"] else [])
    for question, label in _ANSWERS.items():
        if hosts := [one["host"] for one in baseline["answers"] if (one["field"], one["now"]) == question]:
            yield label, listing(hosts, 10)
    if proposal["unproved"]:
        yield "No longer proved", f"that the cluster survives the loss of {listing(proposal['unproved'], 10, 'or')}"
    for gap in report["not_checked"]:
        is_new = gap["rule"] == "proposed" or gap in proposal["not_checked"]
        if is_new and not gap["reason"].startswith(tuple(_own_gaps(report))):
            yield "Not checked", ": ".join(filter(None, [gap["host"], gap["reason"]]))
    if proposal["ignored"]:
        yield "In no host's folder", listing(proposal["ignored"])


def _own_gaps(report: Report) -> Iterator[str]:
    """How the gaps begin that the list of files has shown already."""
    return (f"the proposed {entry['path']}: " for entry in report["proposal"]["files"])


def _finding(finding: FindingSummary, hosts: list[str]) -> str:
    return f"{finding['rule']}{f' on {listing(hosts, 4)}' if hosts else ''}: {finding['message']}"
