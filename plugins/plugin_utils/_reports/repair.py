"""A repair in the terminal: the plan before it, and the outcome after it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator

from ...module_utils._records.journal import Mention
from .._common.words import count, listing, printable
from .._findings.report import FindingEntry, Survivability
from . import drills
from .digest import ANSWERS
from .layout import wrapped
from .remediation import Remediation, StepEntry

_NO_REPAIRS = ("drill", "gate")


def _text(sections: Iterable[Iterable[str]]) -> str:
    return "\n\n".join(filter(None, ("\n".join(map(printable, section)) for section in sections)))


def _named(findings: Iterable[Mention | FindingEntry]) -> str:
    hosts: dict[str, list[str]] = defaultdict(list)
    for finding in findings:
        hosts[finding["rule"]].extend(filter(None, [finding["host"]]))
    return "; ".join(f"{rule} on {listing(names, 4)}" if names else rule for rule, names in hosts.items())


def plan(run: Remediation, *, with_diffs: bool) -> str:
    heading = f"Plan: {count(len(run['steps']), 'step')}" if run["steps"] else "Plan: nothing to change"
    summary = [line for sentence in run["summary"] for line in wrapped("", sentence)]
    steps = (_step(step, with_diff=with_diffs, restarts=run["playbook"] not in _NO_REPAIRS) for step in run["steps"])
    return _text([summary, [heading], *steps, _held(run)])


def _step(step: StepEntry, *, with_diff: bool, restarts: bool) -> Iterator[str]:
    yield from wrapped(f"{step['number']:>2}. ", f"{step['host']}  {step['title']}")
    if step["findings"]:
        yield from wrapped("    answers:  ", listing((finding["rule"] for finding in step["findings"]), 20))
    drained = f", with {step['host']} drained on {listing(step['drains'])}" if step["drains"] else ""
    reloaded = f"; {step['reloads']} is reloaded" if step["reloads"] else ""
    if step["drains"] and not restarts:
        yield from wrapped("    drained:  ", f"on {listing(step['drains'])}")
    if restarts and (step["findings"] or reloaded or step["stops"]):  # or else its title says what it stops
        yield from wrapped("    restarts: ", f"{_restarted(step)}{drained}{reloaded}")
    for note in step["notes"]:
        yield from wrapped("    note:     ", note)
    yield from (f"    {line.expandtabs()}" for line in step["diff"].split("\n")[:-1] if with_diff)


def _restarted(step: StepEntry) -> str:
    api_server = "kube-apiserver" if step["stops_api_server"] else ""
    if step["stops"] and step["title"].endswith(": defragment"):
        return f"{api_server or 'nothing'}; etcd pauses"
    return " and ".join(filter(None, [step["stops"], api_server])) or "nothing"


def _held(run: Remediation) -> Iterator[str]:
    by_reason: dict[str, list[Mention]] = defaultdict(list)
    for held in run["held"]:
        by_reason[held["reason"]] += held["findings"]
    if by_reason:
        yield "Held back:"
    for reason, findings in by_reason.items():
        yield from wrapped("  - ", f"{_named(findings)}: {reason}")


def outcome(run: Remediation, path: str, printed: Remediation | None) -> str:
    """`printed` is the plan, whose notes are not repeated."""
    told = {step["number"]: step["notes"] for step in printed["steps"]} if printed else {}
    notes = [
        f"Step {step['number']} on {step['host']}: {note}."
        for step in run["steps"]
        for note in step["notes"]
        if note not in told.get(step["number"], [])
    ]
    lines = [line for note in (*notes, *run["notes"]) for line in wrapped("", note)]
    effects = [_drills(run)] if run["playbook"] in _NO_REPAIRS else [_findings(run), _survivability(run)]
    return _text([_progress(run), lines, *effects, [f"Full record: {path}"]])


def _drills(run: Remediation) -> Iterator[str]:
    if run.get("drills") and not run["check_mode"]:
        yield from _table([drills.HEADINGS, *map(drills.row, run["drills"])])


def _table(rows: list[tuple[str, ...]]) -> Iterator[str]:
    widths = [max(map(len, column)) for column in zip(*rows)]
    yield from ("  ".join(cell.ljust(width) for cell, width in zip(row, widths)).rstrip() for row in rows)


def _progress(run: Remediation) -> Iterator[str]:
    done = sum(step["state"] == "done" for step in run["steps"])
    if run["check_mode"]:
        yield "Check mode: nothing was changed." if not run["failure"] else "Nothing was changed."
    elif run["steps"]:
        yield f"Run {run['run']}: {done} of {count(len(run['steps']), 'step')} done."
    for name in run["rollback"]:
        what = "it back" if name == run["run"] else "back the run that was cut off before it"
        yield f"To put {what}: quorate.k8s.rollback -e quorate_run={name}"


def _findings(run: Remediation) -> Iterator[str]:
    if (after := run["survivability"]["after"]) and not run["check_mode"]:
        none = "not known" if after["serving"] is None else "nothing"
        yield from wrapped("Fixed:      ", _named(run["fixed"]) or "nothing")
        yield from wrapped("Still open: ", _named([f for f in run["open"] if not f["waived"]]) or none)


def _survivability(run: Remediation) -> Iterator[str]:
    before, after = run["survivability"]["before"], run["survivability"]["after"]
    if not before or not after or run["check_mode"]:
        return

    def answer(side: Survivability, host: str) -> str:
        if not (entry := side["hosts"].get(host)):
            return ANSWERS[None]
        return ANSWERS[entry["survives"]] + (f", with {count(len(entry['risks']), 'risk')}" if entry["risks"] else "")

    def tolerance(side: Survivability) -> str:
        return "unknown" if side["tolerates"] is None else count(side["tolerates"], "host")

    groups: dict[tuple[str, str], list[str]] = defaultdict(list)
    for host in after["hosts"]:
        groups[answer(before, host), answer(after, host)].append(host)
    rows: list[tuple[str, ...]] = [
        ("Can lose", "Before", "After"),
        *((listing(hosts), *pair) for pair, hosts in groups.items()),
    ]
    rows.append(("together", tolerance(before), tolerance(after)))
    yield from _table(rows)
