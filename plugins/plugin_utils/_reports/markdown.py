"""report.md, for a ticket."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator

from .._common.words import listing, printable
from .._findings.report import FindingSummary, Report
from . import digest, machines, proposal
from .digest import ANSWERS, Group

_MOST_OF_A_RULE = 10
#: What Markdown gives a meaning within a line, and the words that ticket systems turn into links or mentions.
_MARKUP = re.compile(r"[\\`*_\[\]<>|~&$]")
_LINKED = re.compile(r"([^\s`]*(?:://|www\.|@|#\d)[^\s`]*)")


def render(report: Report) -> str:
    parts = (_verdict, _proposal, _survivability, _findings, _fixed, _logs, _not_checked)
    return "\n\n".join(block for part in parts for block in part(report) if block) + "\n"


def _text(text: str) -> str:
    """Escapes text, so that it is safe anywhere but at the start of a line."""
    pieces: list[tuple[str, bool]] = []
    for part, code in digest.with_code(text):
        split = [(part, True)] if code else [(p, bool(i % 2)) for i, p in enumerate(_LINKED.split(part)) if p]
        for piece, literal in split:  # two code spans in a row would be read as one, with its backticks inside
            joined = literal and pieces and pieces[-1][1]
            pieces.append((pieces.pop()[0] + piece if joined else piece, literal))
    return "".join(f"`{part}`" if code else _MARKUP.sub(r"\\\g<0>", part) for part, code in pieces)


def _cell(text: str) -> str:
    """Escapes text for a table, where a bar ends the cell even inside code."""
    return _text(text.replace("|", "\N{BROKEN BAR}"))


def _fenced(lines: list[str], language: str) -> str:
    body = "\n".join(printable(line.expandtabs(4)) for line in lines)
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", body))])
    return f"{fence}{language}\n{body}\n{fence}"


def _items(**labelled: str | None) -> str:
    return "\n".join(f"- **{k.replace('_', ' ').capitalize()}:** {_text(v)}" for k, v in labelled.items() if v)


def _verdict(report: Report) -> Iterator[str]:
    yield "<!-- quorate.k8s report -->"
    yield f"# Control plane: {report['verdict'].upper()}"
    source = "live hosts" if report["source"] == "live" else "files"
    yield f"Findings: {digest.counts(report)}. Judged from {source} at {digest.when(report['judged_at'])}."
    yield _text(digest.changes(report))


def _proposal(report: Report) -> Iterator[str]:
    if "proposal" not in report:
        return
    yield "## What if these files were in place?"
    yield "\n".join(f"- File {_text(name)}: {_text(outcome)}" for name, outcome in proposal.files(report))
    changes = [f"- **{label}:** {_text(text)}" for label, text in proposal.changes(report)]
    yield "What would change:" if changes else "No finding and no answer would change."
    yield "\n".join(changes)


def _survivability(report: Report) -> Iterator[str]:
    yield "## Which machine can I lose?"
    if rows := machines.rows(report):
        lines = ["| " + " | ".join(map(_cell, _machine(row))) + " |" for row in rows]
        yield "\n".join(["| Host | Roles | Can lose | Returns | Why |", "|---|---|---|---|---|", *lines])
    yield from map(_text, machines.sentences(report))


def _machine(row: machines.Row) -> tuple[str, ...]:
    notes = [*row.notes, *(f"unproved: {links} (to prove it: `{drill}`)" for links, drill in row.unproved)]
    return row.name, row.roles, ANSWERS[row.survives], "" if row.is_zone else ANSWERS[row.returns], "; ".join(notes)


def _findings(report: Report) -> Iterator[str]:
    yield "## Findings"
    shown: Counter[str] = Counter()
    for group in digest.groups(report):
        shown[group.first["rule"]] += 1
        if shown[group.first["rule"]] <= _MOST_OF_A_RULE:
            yield from _finding(group)
    for rule, number in shown.items():
        if number > _MOST_OF_A_RULE:
            yield f"report.html has {number - _MOST_OF_A_RULE} more of {rule}."
    if not shown:
        yield "None."


def _finding(group: Group) -> Iterator[str]:
    first = group.first
    marks = ", ".join(filter(None, [first["severity"], first["waived"] and "waived", first["baseline"]]))
    yield f"### {first['rule']} ({marks})"
    yield _items(
        what=first["message"],
        where=" ".join(filter(None, [listing(group.hosts, 10) if group.hosts else "", group.place])),
        expected=first["expected"],
        found=first["actual"],
        why=first["why"],
        remedy=first["remedy"],
        playbook=f"`{first['command']}`" if first.get("command") else None,
        leads_to=group.effects,
        log="; ".join(group.last_words),
        waived=first["waived"],
    )
    if first["diff"]:
        yield _fenced(first["diff"].replace("\r\n", "\n").rstrip("\n").split("\n"), "diff")


def _fixed(report: Report) -> Iterator[str]:
    if not (baseline := report["baseline"]) or "proposal" in report:
        return
    parts = {"Fixed since the baseline": baseline["fixed"], "In the baseline, and not checked": baseline["not_checked"]}
    for title, gone in parts.items():
        if gone:
            yield f"## {title}"
            yield "\n".join(f"- Was {_text(_gone(old))}" for old in gone)


def _gone(old: FindingSummary) -> str:
    return f"{old['rule']}{' on ' + old['host'] if old['host'] else ''}: {old['message']}"


def _logs(report: Report) -> Iterator[str]:
    yield "## Logs"
    yield digest.logs_read(report)
    titles = {diagnosis["signature"]: diagnosis["title"] for diagnosis in report["diagnoses"]}
    for diagnosis in filter(digest.matters, report["diagnoses"]):
        yield f"### {_text(diagnosis['title'])} ({diagnosis['status']})"
        facts = _items(
            meaning=diagnosis["meaning"],
            seen=f"{digest.extent(diagnosis)} {digest.standing(diagnosis)}".strip(),
            addresses=digest.sources(diagnosis),
            remedy=diagnosis.get("remedy"),
            probably_follows_from=titles.get(diagnosis["follows"] or ""),
        )
        weighed = [f"- **{c['rule']}, {c['state']}:** {_text(digest.weighed(c))}" for c in diagnosis["candidates"]]
        yield "\n".join([facts, *weighed])
        yield _fenced([diagnosis["sample"]], "text")
    if over := [diagnosis for diagnosis in report["diagnoses"] if not digest.matters(diagnosis)]:
        yield "### Harmless, or over"
        yield "\n".join(f"- {_text(d['title'])} ({d['status']}): {_text(digest.extent(d))}" for d in over)
    if report["unmatched_errors"]:
        yield "### Errors that no signature matches"
    for error in report["unmatched_errors"]:
        yield _text(
            f"{'Fatal' if error['fatal'] else 'Error'}: {digest.extent(error)} {digest.standing(error)}"
        ).strip()
        yield _fenced([error["sample"]], "text")


def _not_checked(report: Report) -> Iterator[str]:
    yield "## Not checked"
    for title, incomplete in (("These make the audit incomplete:", True), ("These had nothing to look at:", False)):
        if gaps := digest.gaps(report, incomplete=incomplete):
            yield title
            yield "\n".join(f"- `{listing(rules, 4)}`: {_text(reason)}" for rules, reason in gaps)
    yield "\n".join(f"- {_text(note)}" for note in digest.notes(report))
