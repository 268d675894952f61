"""The summary for the terminal: the verdict, which machines can be lost, the causes, and the gaps."""

from __future__ import annotations

import textwrap
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from .._audit import Report
from .._findings import INFO, SEVERITIES
from .._words import count, listing

WIDTH = 110
_MOST = 12
ANSWERS = {True: "yes", False: "NO", None: "unknown"}

Entry = dict[str, Any]


def printable(text: str) -> str:
    """Text from hosts must not move the cursor, colour the screen or start a line of its own."""
    return "".join(character if character.isprintable() else ascii(character)[1:-1] for character in text)


def render(report: Report, folder: str, fixes: str = "") -> str:
    sections = [_verdict(report), _survivability(report), _findings(report), _not_checked(report), _notes(report)]
    blocks = ["\n".join(map(printable, section)) for section in sections]
    return "\n\n".join([*filter(None, [*blocks, fixes]), printable(f"Full report: {folder}/report.json")])


def wrapped(label: str, text: str) -> list[str]:
    indent = " " * len(label)
    return textwrap.wrap(
        printable(text),
        WIDTH,
        initial_indent=label,
        subsequent_indent=indent,
        break_long_words=False,
        break_on_hyphens=False,
    )


def _verdict(report: Report) -> Iterator[str]:
    counts = ", ".join(f"{report['counts'][severity]} {severity}" for severity in SEVERITIES)
    yield f"Verdict: {report['verdict'].upper()} ({counts})"


def _survivability(report: Report) -> Iterator[str]:
    survival = report["survivability"]
    if not survival["hosts"]:
        yield from wrapped("Which machine can I lose? ", f"Not known. Missing: {listing(survival['missing'])}.")
        return
    rows: dict[tuple[str, str, tuple[str, ...]], list[str]] = defaultdict(list)
    for name, entry in survival["hosts"].items():
        risks = [f"risk: at a {risk['event']} of {risk['process']}, {risk['effect']}" for risk in entry["risks"]]
        roles = ", ".join(report["hosts"][name]["roles"]) or "-"
        rows[roles, ANSWERS[entry["survives"]], tuple(dict.fromkeys([*_reasons(entry), *risks]))].append(name)
    for zone, entry in survival["zones"].items():
        rows["zone", ANSWERS[entry["survives"]], tuple(_reasons(entry))].append(zone)
    table: list[tuple[str, str, str, tuple[str, ...]]] = [("Host", "Roles", "Can lose", ())]
    for (roles, answer, notes), names in rows.items():
        many = len(names) > _MOST // 2
        table += [
            (name, roles, answer, notes) for name in ([f"{names[0]} and {len(names) - 1} more"] if many else names)
        ]
    table[1:] = sorted(table[1:], key=lambda row: (row[1] == "zone", row[1] in ("worker", "-"), row[0]))
    widths = [max(len(row[column]) for row in table) for column in range(3)]
    yield "Which machine can I lose?"
    for *cells, notes in table:
        lead = "  " + "  ".join(str(cell).ljust(width) for cell, width in zip(cells, widths)) + "  "
        lines = [line for index, note in enumerate(notes) for line in wrapped(" " * len(lead) if index else lead, note)]
        yield from lines or [lead.rstrip()]
    yield from wrapped("  ", _tolerance(survival))


def _reasons(entry: Entry) -> list[str]:
    return entry["because"][:2] or ([f"missing: {listing(entry['missing'], limit=2)}"] if entry["missing"] else [])


def _tolerance(survival: Entry) -> str:
    if survival["serving"] is False:
        return "The API does not serve every client now."
    if survival["tolerates"] is None:
        return "How many hosts can be lost together is not known."
    sets = listing((" + ".join(hosts) for hosts in survival["smallest_failures"]), conjunction="or")
    assumes = f" This assumes that {listing(survival['assumes'])}." if survival["assumes"] else ""
    return f"Tolerates the loss of {count(survival['tolerates'], 'host')}. Too much: {sets}.{assumes}"


def _where(findings: list[Entry]) -> str:
    first = findings[0]
    hosts = [finding["host"] for finding in findings if finding["host"]]
    place = ":".join(str(part) for part in (first["file"], first["line"]) if part)
    return "  ".join(filter(None, [listing(hosts, limit=4) if hosts else "", place]))


def _findings(report: Report) -> Iterator[str]:
    """Causes only. The same fault on several hosts is shown once, and consequences are named under it."""
    by_id = {finding["id"]: finding for finding in report["findings"]}
    groups: dict[tuple[Any, ...], list[Entry]] = defaultdict(list)
    consequences: dict[str, list[Entry]] = defaultdict(list)
    for finding in report["findings"]:
        cause = by_id.get(finding["cause_id"])
        if cause and (finding["waived"] or not cause["waived"]):
            consequences[cause["id"]].append(finding)
        else:
            groups[tuple(finding[key] for key in ("rule", "severity", "file", "line", "message", "waived"))].append(
                finding
            )
    shown: dict[str, int] = defaultdict(int)
    for group in sorted(groups.values(), key=lambda group: bool(group[0]["waived"])):
        first = group[0]
        shown[first["rule"]] += 1
        if shown[first["rule"]] <= _MOST // 2:
            folded = [consequence for finding in group for consequence in consequences[finding["id"]]]
            yield from _finding(group, folded, repeat=shown[first["rule"]] > 1)
    for rule, number in shown.items():
        if number > _MOST // 2:
            yield f"… and {number - _MOST // 2} more of {rule}"


def _finding(group: list[Entry], folded: list[Entry], *, repeat: bool) -> Iterator[str]:
    first = group[0]
    yield f"{'WAIVED' if first['waived'] else first['severity'].upper():<9}{first['rule']}  {_where(group)}".rstrip()
    yield from wrapped("    ", first["message"])
    if first["waived"]:
        yield from wrapped("    waived:   ", first["waived"])
    elif first["severity"] != INFO and not repeat:
        yield from wrapped("    expected: ", f"{first['expected']}; found: {first['actual']}")
        yield from wrapped("    why:      ", first["why"])
        yield from wrapped("    remedy:   ", first["remedy"])
    effects: dict[str, list[str]] = defaultdict(list)
    for finding in folded:
        effects[finding["rule"]] += [finding["host"]] if finding["host"] else []
    if effects:
        yield from wrapped(
            "    leads to: ",
            "; ".join(f"{rule} on {listing(hosts, 3)}" if hosts else rule for rule, hosts in effects.items()),
        )


def _not_checked(report: Report) -> Iterator[str]:
    gaps: dict[str, list[str]] = defaultdict(list)
    for entry in report["not_checked"]:
        if entry["incomplete"]:
            gaps[entry["reason"]] += [entry["host"]] if entry["host"] else []
    if gaps:
        yield "Not checked:"
    for reason, hosts in list(gaps.items())[:_MOST]:
        yield from wrapped("  - ", f"{listing(hosts, 4)}: {reason}" if hosts else reason)
    if len(gaps) > _MOST:
        yield f"  … and {len(gaps) - _MOST} more"
    rest = {entry["rule"] for entry in report["not_checked"] if not entry["incomplete"]}
    if rest:
        yield f"{count(len(rest), 'rule')} did not apply, or not everywhere; see not_checked in the report."


def _notes(report: Report) -> Iterator[str]:
    for waiver in report["waivers"]:
        subject = f"The waiver for {waiver['rule']}" + (f" on {waiver['host']}" if waiver["host"] else "")
        if waiver["state"] != "applied":
            yield (
                f"{subject} expired on {waiver['until'][:10]}."
                if waiver["state"] == "expired"
                else f"{subject} matches nothing."
            )
    if strangers := [entry["path"] for entry in report["inputs"] if entry["status"] == "unrecognised"]:
        yield from wrapped("Not recognised: ", listing(strangers))
