"""The end of the terminal's summary: what to do next, as a command that can be copied."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

from .._common.words import listing
from .._details.commands import REMEDIATE, RESTARTS
from .._findings.finding import INFO
from .._findings.report import Report, log_faults
from . import digest, machines
from .digest import Group
from .layout import shortened, wrapped

#: What comes before a playbook's name, where the user's own command is not known.
ANY_INVENTORY = "ansible-playbook -i hosts --become"
_MOST_CAUSES = 8


def causes(report: Report) -> list[Group]:
    """While the API is down, the cause that explains the most comes first."""
    found = [group for group in digest.groups(report) if group.first["severity"] != INFO and not group.first["waived"]]
    if machines.is_down(report["survivability"]):
        found.sort(key=lambda group: -len(group.consequences))
    return found


def recap(report: Report) -> Iterator[str]:
    """One line for each rule, for a summary whose beginning has left the screen."""
    by_rule: dict[str, list[Group]] = defaultdict(list)
    for group in causes(report):
        by_rule[group.first["rule"]].append(group)
    for rule, groups in list(by_rule.items())[:_MOST_CAUSES]:
        hosts = list(dict.fromkeys(host for group in groups for host in group.hosts))
        where = f" on {listing(hosts, 4)}" if hosts else ""
        yield shortened(f"  - {rule}{where}: {groups[0].first['message']}")
    if len(by_rule) > _MOST_CAUSES:
        yield f"  … and {len(by_rule) - _MOST_CAUSES} more, above"


def advice(report: Report, launcher: str) -> Iterator[str]:
    if "proposal" in report:
        return
    groups = causes(report)
    commands = [group.first.get("command") or "" for group in groups]
    repairs = [command for command in commands if command.startswith(REMEDIATE)]
    if groups and not commands[0].startswith(REMEDIATE):
        yield from wrapped("Next: ", f"Start with {groups[0].first['rule']}. {groups[0].first['remedy']}")
        if commands[0]:
            yield f"      {launcher} {commands[0]}"
    if repairs:
        label = "Next" if commands[0] in repairs else "Then"
        restarts = f" {RESTARTS}" if any(command.endswith(RESTARTS) for command in repairs) else ""
        yield f"{label}: This shows the plan of a repair. Run it without --check to repair."
        yield f"      {launcher} {REMEDIATE} --check --diff{restarts}"
    if not groups:
        yield from _without_a_finding(report)


def _without_a_finding(report: Report) -> Iterator[str]:
    suspects = [
        (diagnosis, candidate)
        for diagnosis in report["diagnoses"]
        for candidate in diagnosis["candidates"]
        if diagnosis["affects_verdict"] and candidate["state"] == "open"
    ]
    label = "Then: " if suspects else "Next: "
    if suspects:
        diagnosis, candidate = suspects[0]
        check = f'The likeliest cause of "{diagnosis["title"]}" is {candidate["rule"]}, if {candidate["evidence"]}.'
        yield from wrapped("Next: ", f"{check} {candidate['remedy'] or ''}".strip())
    if digest.gaps(report, incomplete=True):
        yield f'{label}Fix what is listed under "Not checked", and run this again.'
    elif log_faults(report) and not suspects:
        yield 'Next: Read the errors under "Logs". No finding explains them.'
