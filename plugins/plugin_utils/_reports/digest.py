"""A report as people read it: like things joined, and sentences. The terminal, Markdown and HTML share this."""

from __future__ import annotations

import calendar
import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from operator import itemgetter

from ...module_utils._logs.blocks import PASTE_BYTES
from .._common.words import count, duration, listing, printable
from .._findings.finding import SEVERITIES
from .._findings.report import (
    CandidateEntry,
    Diagnosis,
    FindingEntry,
    LineSource,
    NotCheckedEntry,
    Report,
    Tally,
    UnmatchedError,
)
from .._model.last_words import quote_in

ANSWERS = {True: "yes", False: "NO", None: "unknown"}
_MOST_CHANGES, _MOST_QUOTES, _MOST_UNKNOWN = 6, 4, 3
_QUESTIONS = {"survives": "can lose", "returns": "returns"}
_group_key = itemgetter("rule", "severity", "file", "line", "message", "waived", "baseline", "caused_by")


@dataclass
class Group:
    """The same fault on several hosts, and what follows from it."""

    findings: list[FindingEntry] = field(default_factory=list)
    consequences: list[FindingEntry] = field(default_factory=list)

    @property
    def first(self) -> FindingEntry:
        return self.findings[0]

    @property
    def hosts(self) -> list[str]:
        return [finding["host"] for finding in self.findings if finding["host"]]

    @property
    def where(self) -> str:
        return listing(self.hosts, 4) if self.hosts else ""

    @property
    def place(self) -> str:
        return ":".join(str(part) for part in (self.first["file"], self.first["line"]) if part)

    @property
    def effects(self) -> str:
        hosts: dict[str, list[str]] = defaultdict(list)
        for finding in self.consequences:
            hosts[finding["rule"]] += [finding["host"]] if finding["host"] else []
        return "; ".join(f"{rule} on {listing(names, 3)}" if names else rule for rule, names in hosts.items())

    @property
    def last_words(self) -> list[str]:
        """What the programs of its consequences died with, unless its own message has it."""
        hosts: dict[str, list[str]] = defaultdict(list)
        for finding in self.consequences:
            if (quote := quote_in(finding["message"])) and quote not in self.first["message"]:
                hosts[quote] += [finding["host"]] if finding["host"] else []
        return [f"on {listing(names, 3)}, {quote}" if names else quote for quote, names in hosts.items()][:_MOST_QUOTES]


def with_code(text: str) -> list[tuple[str, bool]]:
    """The parts of a sentence, and whether each stood in backticks."""
    parts = re.split(r"(?<!`)`([^`]+)`(?!`)", printable(text))
    return [(part, bool(index % 2)) for index, part in enumerate(parts) if part]


def counts(report: Report) -> str:
    return ", ".join(f"{report['counts'][severity]} {severity}" for severity in SEVERITIES)


def groups(report: Report, *, folded: bool = True) -> list[Group]:
    """Causes before consequences, and waived findings last. If `folded`, a consequence has no group of its own."""
    by_id = {finding["id"]: finding for finding in report["findings"]}
    found: dict[tuple[object, ...], Group] = defaultdict(Group)
    consequences: dict[str, list[FindingEntry]] = defaultdict(list)
    for finding in report["findings"]:
        cause = by_id.get(finding["cause_id"] or "")
        if cause and (finding["waived"] or not cause["waived"]):
            consequences[cause["id"]].append(finding)
            if folded:
                continue
        found[_group_key(finding)].findings.append(finding)
    for group in found.values():
        group.consequences = [effect for finding in group.findings for effect in consequences[finding["id"]]]
    return sorted(found.values(), key=lambda group: (bool(group.first["waived"]), bool(group.first["caused_by"])))


def gaps(report: Report, *, incomplete: bool) -> list[tuple[list[str], str]]:
    """What was not checked: the rules, and the reason with the hosts that it holds for."""
    entries: dict[str, list[NotCheckedEntry]] = defaultdict(list)
    for entry in report["not_checked"]:
        if entry["incomplete"] == incomplete:
            entries[entry["reason"]].append(entry)
    found = []
    for reason, alike in entries.items():
        hosts = [entry["host"] for entry in alike if entry["host"]]
        rules = list(dict.fromkeys(entry["rule"] for entry in alike))
        found.append((rules, f"{listing(hosts, 4)}: {reason}" if hosts else reason))
    return found


def notes(report: Report) -> list[str]:
    found = []
    for waiver in report["waivers"]:
        name = f"The waiver for {waiver['rule']}" + (f" on {waiver['host']}" if waiver["host"] else "")
        if waiver["state"] == "expired" and waiver["until"]:
            found.append(f"{name} expired on {waiver['until'][:10]}.")
        elif waiver["state"] == "unused":
            found.append(f"{name} matches nothing.")
    if unrecognised := [entry["path"] for entry in report["inputs"] if entry["status"] == "unrecognised"]:
        found.append(f"Not recognised: {listing(unrecognised)}")
    return found


def changes(report: Report) -> str:
    """A sentence on what has changed since the baseline."""
    if not (baseline := report["baseline"]):
        return ""
    unseen = f", {len(baseline['not_checked'])} not checked again" if baseline["not_checked"] else ""
    numbers = f"{baseline['new']} new, {len(baseline['fixed'])} fixed, {baseline['unchanged']} unchanged{unseen}"
    if "proposal" in report:
        present = report["proposal"]["present_verdict"].upper()
        return f"This is with the proposed files. Without them it is {present}. Findings: {numbers}."
    answers = [
        f"{change['host']} {_QUESTIONS[change['field']]}: {ANSWERS[change['now']]}, was {ANSWERS[change['was']]}"
        for change in baseline.get("answers", [])
    ]
    shown = "; ".join(answers[:_MOST_CHANGES]) + ("; …" if answers[_MOST_CHANGES:] else "")
    return f"Since {when(baseline['judged_at'])}: {numbers}." + (f" Changed: {shown}." if shown else "")


def when(stamp: str) -> str:
    return stamp.replace("T", " ").replace("Z", " UTC")


def logged_at(stamp: str, tallies: Iterable[Tally]) -> str:
    """A log line's time, without a year and a zone that the lines did not have."""
    if not any(tally.get("year_guessed") for tally in tallies):
        return when(stamp)
    return f"{calendar.month_abbr[int(stamp[5:7])]} {int(stamp[8:10])} {stamp[11:19]}"


def judged(report: Report) -> str:
    """A sentence on which of the given files were judged, and which were not."""
    read = (entry for entry in report["inputs"] if entry["status"] == "judged")
    kinds = Counter(kind for entry in read for kind in (entry["kind"] or "file", *entry.get("other_kinds", ())))
    rest = [f"{entry['path']} ({entry['status']})" for entry in report["inputs"] if entry["status"] != "judged"]
    if not kinds and not rest:
        return ""
    what = listing((f"{number} {kind}" for kind, number in kinds.items()), len(kinds)) if kinds else "none"
    return f"Files judged: {what}." + (f" Not judged: {listing(rest, 4)}." if rest else "")


def points_to_a_fault(diagnosis: Diagnosis) -> bool:
    return bool(diagnosis["causes"] or diagnosis["affects_verdict"])


def matters(diagnosis: Diagnosis) -> bool:
    """Whether a short summary shows it: it has a cause to offer, or it goes on and is not routine."""
    return points_to_a_fault(diagnosis) or (diagnosis["status"] != "harmless" and not diagnosis["stopped"])


def is_paste(report: Report) -> bool:
    logs = report["logs"]
    return not any(log["since"] for log in logs) and sum(log["bytes"] for log in logs) <= PASTE_BYTES


def unknown_errors(report: Report) -> list[UnmatchedError]:
    """The unmatched errors that a short summary shows, the gravest first."""
    if is_paste(report):
        return report["unmatched_errors"]
    going = [e for e in report["unmatched_errors"] if e["affects_verdict"] or not (e["stopped"] or e["routine"])]
    return going[: max(_MOST_UNKNOWN, sum(error["affects_verdict"] for error in going))]


def standing(entry: Diagnosis | UnmatchedError) -> str:
    """A sentence on what these lines mean for the verdict, if no finding explains them."""
    if entry["affects_verdict"]:
        goes_on = entry["stopped"] is False and entry["first"] != entry["last"]
        return "It goes on, and rules out PASS." if goes_on else "It rules out PASS."
    if entry.get("routine"):
        return "Healthy clusters print it too."
    is_open = entry.get("status", "unexplained") == "unexplained" and not entry["stopped"] and not entry.get("follows")
    return "It is too brief, or too long ago, to count." if is_open else ""


def extent(tally: Tally) -> str:
    """A sentence on how many lines there are, where, when and how often."""
    parts = [f"{tally['count']:,} {'line' if tally['count'] == 1 else 'lines'}"]
    if tally["programs"]:
        parts[0] += f" from {listing(tally['programs'], 3)}"
    if tally["hosts"]:
        parts[0] += f" on {listing(tally['hosts'], 4)}"
    if (first := tally["first"]) and tally["last"]:
        start, end = (logged_at(stamp, [tally]) for stamp in (first, tally["last"]))
        if first[:10] == tally["last"][:10]:
            end = end[end.index(":") - 2 :]
        parts.append(f"at {start}" if first == tally["last"] else f"{start.removesuffix(' UTC')} to {end}")
    if rate := tally["per_minute"]:
        parts.append(f"{rate:,.0f} a minute" if rate >= 2 else f"one every {duration(60 / rate)}")
    return ", ".join(parts) + (". It has stopped." if tally["stopped"] else ".")


def weighed(candidate: CandidateEntry) -> str:
    """A candidate's evidence, and what to do if it holds."""
    remedy = candidate.get("remedy")
    return f"{candidate['evidence']}. If so: {remedy}" if remedy else candidate["evidence"]


def sources(tally: Tally) -> str:
    def one(source: LineSource) -> str:
        every = f"every {duration(source['interval'])}" if source["interval"] else None
        known = ", ".join(filter(None, [source["host"], every]))
        return f"{source['address']} ({known})" if known else source["address"]

    return listing(map(one, tally["sources"]), 4) if tally["sources"] else ""


def logs_read(report: Report) -> str:
    if not (logs := report["logs"]):
        return "No log was read."
    size = sum(log["bytes"] for log in logs)
    amount = f"{size / 2**20:,.1f} MiB" if size >= 2**20 else f"{size / 2**10:,.1f} KiB"
    since = min((log["since"] for log in logs if log["since"]), default=None)
    return f"Read {amount} of {count(len(logs), 'log')}" + (f", for the time since {when(since)}." if since else ".")
