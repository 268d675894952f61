"""The summary for the terminal: the verdict, which machines can be lost, what needs attention, and what to do."""

from __future__ import annotations

import re
import textwrap
from collections import Counter
from collections.abc import Iterable, Iterator

from .._common.words import count, listing, printable
from .._findings.finding import INFO
from .._findings.report import Diagnosis, Report, log_faults
from . import digest, machines, next_steps, proposal
from .digest import ANSWERS, Group
from .layout import wrapped

_MOST, _MOST_INFOS = 12, 2
#: A summary of more lines says its verdict and its causes again at the end.
_SCREEN = 16
_AROUND_THE_MESSAGE = re.compile(
    r'^.*?\.go:\d+\] |^.*?\{"level":.*?(?="msg":|…)|^.*?\blevel=\w+ (?=msg=)|^[\w :.+-]+\[\d+\]: |,"stacktrace":.*'
)


def render(report: Report, folder: str, fixes: str = "", launcher: str = next_steps.ANY_INVENTORY) -> str:
    """`launcher` is the part of a command that comes before the playbook's name."""
    blocks = [
        _verdict(report),
        _survivability(report, launcher),
        _findings(report, launcher),
        _logs(report),
        _not_checked(report),
        _notes(report),
        _proposal(report),
    ]
    verdict, *rest = filter(None, map(_text, blocks))
    gap = "\n" if report["verdict"] == "pass" and "proposal" not in report else "\n\n"  # a pass fits one screen
    body = f"{verdict}\n\n{gap.join(rest)}".rstrip()
    is_long = body.count("\n") >= _SCREEN and report["verdict"] != "pass"
    ending = [_headline(report), *next_steps.recap(report)] if is_long else []
    ending += [*next_steps.advice(report, launcher), *wrapped("", fixes), f"Full report: {folder}/report.html"]
    return f"{body}\n\n{_text(ending)}"


def _text(lines: Iterable[str]) -> str:
    return "\n".join(map(printable, lines))


def _headline(report: Report) -> str:
    logs = "; the logs point to a fault" if log_faults(report) else ""
    return f"Verdict: {report['verdict'].upper()} ({digest.counts(report)}{logs})"


def _verdict(report: Report) -> Iterator[str]:
    yield _headline(report)
    yield from wrapped("", digest.judged(report))
    yield from wrapped("", digest.changes(report))


def _survivability(report: Report, launcher: str) -> Iterator[str]:
    if not report["hosts"]:
        return
    if not report["survivability"]["hosts"]:
        yield from wrapped("Which machine can I lose? ", machines.tolerance(report))
        return
    rows = machines.rows(report)
    table = [("Host", "Roles", "Can lose", "Returns")]
    table += [(row.name, row.roles, ANSWERS[row.survives], "" if row.is_zone else ANSWERS[row.returns]) for row in rows]
    widths = [max(map(len, column)) for column in zip(*table)]
    heading, *leads = ("  " + "".join(f"{cell:<{width}}  " for cell, width in zip(cells, widths)) for cells in table)
    yield "Which machine can I lose?"
    yield heading.rstrip()
    for lead, row in zip(leads, rows):
        yield from _machine(lead, row, launcher)
    for sentence in machines.sentences(report):
        yield from wrapped("  ", sentence)


def _machine(lead: str, row: machines.Row, launcher: str) -> Iterator[str]:
    """One row of the table. A drill's command is not wrapped, so that it can be copied."""
    indent = " " * len(lead)
    lines = [line for note in row.notes for line in wrapped(indent, note)]
    for links, drill in row.unproved:
        lines += [*wrapped(indent, f"unproved: {links}"), f"      to prove it: {launcher} {drill}"]
    yield (lead + lines[0].lstrip() if lines else lead).rstrip()
    yield from lines[1:]


def _findings(report: Report, launcher: str) -> Iterator[str]:
    shown: Counter[str] = Counter()
    groups = digest.groups(report)
    infos = [group for group in groups if group.first["severity"] == INFO and not group.first["waived"]]
    only_named = infos if len(infos) > _MOST_INFOS else []
    for group in (group for group in groups if group not in only_named):
        rule = group.first["rule"]
        shown[rule] += 1
        if shown[rule] <= _MOST // 2:
            yield from _finding(group, launcher, repeat=shown[rule] > 1)
    for rule, number in shown.items():
        if number > _MOST // 2:
            yield f"… and {number - _MOST // 2} more of {rule}"
    if only_named:
        yield from wrapped("INFO     ", listing(dict.fromkeys(group.first["rule"] for group in infos), _MOST))


def _finding(group: Group, launcher: str, *, repeat: bool) -> Iterator[str]:
    first = group.first
    where = [first["rule"], group.where, group.place, "NEW" if first["baseline"] == "new" else ""]
    yield f"{'WAIVED' if first['waived'] else first['severity'].upper():<9}{'  '.join(filter(None, where))}"
    yield from wrapped("    ", first["message"])
    if first["waived"]:
        yield from wrapped("    waived:   ", first["waived"])
    elif first["severity"] != INFO and not repeat:
        is_said = first["actual"] == first["message"]
        yield from wrapped("    expected: ", first["expected"] + ("" if is_said else f"; found: {first['actual']}"))
        yield from wrapped("    why:      ", first["why"])
        yield from wrapped("    remedy:   ", first["remedy"])
        if first.get("command"):
            yield f"    command:  {launcher} {first['command']}"
    yield from wrapped("    leads to: ", group.effects)
    for quote in group.last_words:
        yield from wrapped("    log:      ", quote)


def _logs(report: Report) -> Iterator[str]:
    """Of a host's own logs, only what needs attention. Whoever gives a log also learns that it has nothing."""
    if not report["logs"]:
        return
    is_given = not any(log["since"] for log in report["logs"])
    shown = list(filter(digest.matters, report["diagnoses"]))
    unknown = digest.unknown_errors(report)
    recent: list[Diagnosis] = []
    if not any(map(digest.points_to_a_fault, shown)):
        shown, recent = [], shown
    if not (shown or recent or unknown or is_given) and any(log["bytes"] for log in report["logs"]):
        return
    heading = "the likeliest cause first" if shown else _without_a_cause(report, has_errors=bool(unknown or recent))
    yield from wrapped("", f"Logs: {heading}. {digest.logs_read(report)}")
    for diagnosis in shown:
        if not diagnosis["follows"] and (is_given or digest.points_to_a_fault(diagnosis)):
            yield from _diagnosis(diagnosis, shown)
    yield from wrapped("Recent:   ", "; ".join(f"{d['title']} ({d['count']:,})" for d in recent))
    for error in unknown if is_given or any(one["fatal"] or one["affects_verdict"] for one in unknown) else []:
        yield from wrapped("Fatal:    " if error["fatal"] else "Unknown:  ", _message(error["sample"]))
        if error["count"] > 1 or error["first"] or digest.standing(error):
            yield from wrapped(" " * 10, f"{digest.extent(error)} {digest.standing(error)}")
    if is_given and (over := [diagnosis for diagnosis in report["diagnoses"] if not digest.matters(diagnosis)]):
        yield f"The full report has {count(len(over), 'kind')} of line that stopped, or that do no harm."
    damaged = [f"{log['path']}: {note}" for log in report["logs"] if not log["since"] for note in log["notes"]]
    for note in damaged[: _MOST // 2]:
        yield from wrapped("Note:     ", note)


def _without_a_cause(report: Report, *, has_errors: bool) -> str:
    if log_faults(report):
        return "an error that no finding explains"
    if has_errors:
        return "errors, but none that has lasted and goes on"
    if not any(log["bytes"] for log in report["logs"]):
        return "not one line was read"
    return "no line that is known" if report["verdict"] == "incomplete" and not report["hosts"] else "no fault"


def _message(sample: str) -> str:
    """A log line without its headers, and without a stack."""
    message = _AROUND_THE_MESSAGE.sub("", sample)
    return textwrap.shorten(message or sample, 300, placeholder=" …")


def _diagnosis(diagnosis: Diagnosis, shown: list[Diagnosis]) -> Iterator[str]:
    yield f"{diagnosis['status'].upper():<9} {diagnosis['title']}"
    yield from wrapped("    ", f"{diagnosis['meaning']} {digest.extent(diagnosis)} {digest.standing(diagnosis)}")
    if diagnosis["status"] == "unexplained" or (diagnosis["affects_verdict"] and not diagnosis["confirmed"]):
        yield from wrapped("    line:      ", _message(diagnosis["sample"]))
    yield from wrapped("    address:   ", digest.sources(diagnosis))
    yield from wrapped("    about:     ", listing(diagnosis["details"], 4) if diagnosis["details"] else "")
    for state, label, joint in (("confirmed", "confirmed:", ":"), ("open", "maybe:", ", if")):
        for candidate in (candidate for candidate in diagnosis["candidates"] if candidate["state"] == state):
            yield from wrapped(f"    {label:<11}", f"{candidate['rule']}{joint} {candidate['evidence']}")
            yield from wrapped("      then:    ", candidate["remedy"] or "")
    yield from wrapped("    remedy:    ", diagnosis["remedy"] or "")
    yield from wrapped("    leads to:  ", "; ".join(_effects(diagnosis, shown)))


def _effects(cause: Diagnosis, shown: list[Diagnosis]) -> Iterator[str]:
    for effect in shown:
        if effect["follows"] == cause["signature"]:
            yield f"{effect['title']} ({effect['count']:,})"
            yield from _effects(effect, shown)


def _not_checked(report: Report) -> Iterator[str]:
    gaps = digest.gaps(report, incomplete=True)
    if gaps:
        yield "Not checked:"
    for _, reason in gaps[:_MOST]:
        yield from wrapped("  - ", reason)
    if len(gaps) > _MOST:
        yield f"  … and {len(gaps) - _MOST} more"
    rest = {entry["rule"] for entry in report["not_checked"] if not entry["incomplete"]}
    if rest and (report["hosts"] or report["findings"] or not report["logs"]):
        yield f"{count(len(rest), 'rule')} did not apply, or not everywhere; the full report lists them."


def _proposal(report: Report) -> Iterator[str]:
    if "proposal" not in report:
        return
    yield "What if these files were in place?"
    for name, outcome in proposal.files(report):
        yield from wrapped("  ", f"{name}: {outcome}", hanging=4)
    for label, text in proposal.changes(report):
        yield from wrapped("  ", f"{label}: {text}", hanging=4)
    if not proposal.changes(report):
        yield "  No finding and no answer would change."


def _notes(report: Report) -> Iterator[str]:
    for note in digest.notes(report):
        yield from wrapped("", note)
