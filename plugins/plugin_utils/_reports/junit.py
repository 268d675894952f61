"""junit.xml: a test case for each finding, each gap and each answer about a host, and for each rule that passed."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from fnmatch import fnmatchcase
from typing import NamedTuple
from xml.etree import ElementTree as ET

from .._common.words import listing, printable
from .._findings import policy
from .._findings.finding import CRITICAL, WARNING
from .._findings.report import Diagnosis, FindingEntry, Report, UnmatchedError
from .._rules import catalog
from . import digest, machines, proposal

_COUNTED = {"failures": "failure", "errors": "error", "skipped": "skipped"}


class _Case(NamedTuple):
    rule: str
    about: str = ""
    #: failure, error or skipped. Otherwise it passed, and its text is output.
    outcome: str = ""
    message: str = ""
    text: tuple[str, ...] = ()
    kind: str = ""


def render(report: Report) -> str:
    findings: dict[str, list[FindingEntry]] = defaultdict(list)
    for finding in report["findings"]:
        findings[finding["rule"]].append(finding)
    suites = {
        area: [
            case
            for rule in rules
            if rule.id in report["rules"]
            for case in _of_rule(report, rule.id, findings[rule.id])
        ]
        for area, rules in catalog.AREAS.items()
    }
    suites["Machines"] = list(_of_machines(report))
    suites["Logs"] = [_of_diagnosis(report, diagnosis) for diagnosis in report["diagnoses"]]
    suites["Logs"] += [_of_error(report, error) for error in report["unmatched_errors"] if error["affects_verdict"]]
    suites["Evidence"] = [
        _Case(entry["rule"], entry["host"] or "", "error", entry["reason"], kind="incomplete")
        for entry in policy.gaps(report)
    ]
    suites["Proposal"] = list(_of_proposal(report))
    root = ET.Element("testsuites", name="quorate.k8s")
    root.extend(_suite(name, cases, report["judged_at"]) for name, cases in suites.items() if cases)
    for name in ("tests", *_COUNTED):
        root.set(name, str(sum(int(suite.attrib[name]) for suite in root)))
    ET.indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{ET.tostring(root, encoding="unicode")}\n'


def _failing(report: Report) -> tuple[str, ...]:
    """The severities that fail a case. With `never` the exit status says nothing, so this file has to."""
    return (CRITICAL,) if report["fail_on"] == CRITICAL else (CRITICAL, WARNING)


def _of_rule(report: Report, rule: str, findings: list[FindingEntry]) -> Iterator[_Case]:
    for finding in findings:
        grave, excused = finding["severity"] in _failing(report), policy.is_excused(report, finding)
        outcome = "skipped" if excused else "failure" if grave else ""
        lead = f"waived ({finding['waived']}): " if finding["waived"] else "in the baseline: " if excused else ""
        place = ":".join(str(part) for part in (finding["file"], finding["line"]) if part)
        keys = ("severity", "message", "expected", "actual", "why", "remedy", "caused_by")
        text = (*filter(None, [place]), *(f"{key}: {value}" for key in keys if (value := finding.get(key))))
        about = " ".join(filter(None, [finding["host"], finding["file"]]))
        yield _Case(rule, about, outcome, lead + finding["message"], text, finding["severity"])
    if not findings:
        gap = next((entry["reason"] for entry in report["not_checked"] if fnmatchcase(rule, entry["rule"])), None)
        yield _Case(rule, outcome="skipped", message=f"not checked: {gap}") if gap else _Case(rule)


def _of_machines(report: Report) -> Iterator[_Case]:
    """Two cases for each host. A "no" fails if a finding does, and is skipped if that is waived or accepted."""
    failing = any(f["severity"] in _failing(report) and not policy.is_excused(report, f) for f in report["findings"])

    def case(question: str, host: str, answer: bool | None, reasons: list[str]) -> _Case:
        if answer is None:
            return _Case(question, host, "skipped", f"not known, missing: {listing(reasons)}")
        if answer:
            return _Case(question, host, text=tuple(reasons))
        return _Case(question, host, "failure" if failing else "skipped", f"no: {'; '.join(reasons)}", kind=question)

    for host, entry in report["survivability"]["hosts"].items():
        unproved = [f"unproved: {links}; to prove it: {drill}" for links, drill in machines.unproved(entry)]
        yield case("can-lose", host, entry["survives"], entry["because"] or entry["missing"] or unproved)
        reasons = entry.get("returns_because") or entry.get("returns_missing", [])
        yield case("returns", host, entry.get("returns"), reasons)


def _of_proposal(report: Report) -> Iterator[_Case]:
    for entry in report["proposal"]["files"] if "proposal" in report else []:
        name, said = entry["host"] + entry["path"], proposal.outcome(entry)
        if entry["test"] == "rejected":
            yield _Case("file", name, "failure", said, kind="rejected")
        elif entry["test"] == "not-run" or entry["status"] == "not-checked":
            yield _Case("file", name, "skipped", said)
        else:
            yield _Case("file", name, text=(said,))
    if losses := policy.losses(report):
        yield _Case("answers", "", "failure", losses, kind="answers")


def _of_diagnosis(report: Report, diagnosis: Diagnosis) -> _Case:
    fails = diagnosis["affects_verdict"] and WARNING in _failing(report) and not policy.is_excused(report, diagnosis)
    weighed = (f"{c['rule']}, {c['state']}: {c['evidence']}" for c in diagnosis["candidates"])
    text = (f"{diagnosis['status']}: {diagnosis['meaning']}", digest.extent(diagnosis), *weighed, diagnosis["sample"])
    return _Case(diagnosis["signature"], "", "failure" if fails else "", diagnosis["title"], text, WARNING)


def _of_error(report: Report, error: UnmatchedError) -> _Case:
    outcome = "failure" if WARNING in _failing(report) and not policy.is_excused(report, error) else ""
    text = (digest.extent(error), error["sample"])
    return _Case("unmatched-error", " ".join(error["programs"]), outcome, error["sample"], text, WARNING)


def _suite(name: str, cases: list[_Case], at: str) -> ET.Element:
    numbers = {key: str(sum(case.outcome == outcome for case in cases)) for key, outcome in _COUNTED.items()}
    suite = ET.Element("testsuite", {"name": name, "tests": str(len(cases)), **numbers, "time": "0"}, timestamp=at[:-1])
    taken: dict[str, int] = defaultdict(int)
    for case in cases:
        title = printable(f"{case.rule} {case.about}".strip())
        taken[title] += 1  # CI systems keep only one of several cases of one name
        title += f" ({taken[title]})" if taken[title] > 1 else ""
        element = ET.SubElement(suite, "testcase", classname=f"quorate.{name}", name=title, time="0")
        text = "\n".join(map(printable, case.text))
        if case.outcome:
            kind = {"type": case.kind} if case.outcome != "skipped" else {}
            ET.SubElement(element, case.outcome, kind, message=printable(case.message)).text = text
        elif text:
            ET.SubElement(element, "system-out").text = text
    return suite
