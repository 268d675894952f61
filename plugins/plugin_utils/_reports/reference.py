"""docs/rules.md, made from the rules themselves."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import fields

from .._repair.catalog import FIXES
from .._rules import catalog
from .._rules.base import Rule
from .._thresholds import Thresholds

_INTRODUCTION = """\
# Rules

<!-- Generated from plugins/plugin_utils/_rules by `make docs`. Edit the rules, not this page. -->

**Critical** means broken now, at the next restart, or at the loss of one host. **Warning** means that an outage
is more likely or longer than it need be. **Info** never affects the verdict. Rule ids are stable.
Names in `snake_case` are [thresholds](#thresholds).
"""


def render() -> str:
    return "\n".join(_lines()) + "\n"


def _lines() -> Iterator[str]:
    yield _INTRODUCTION
    yield from ("| Area | Rules |", "|---|---|")
    for area, rules in catalog.AREAS.items():
        yield f"| {area} | {', '.join(f'[{rule.id}](#{rule.id})' for rule in rules)} |"
    for area, rules in catalog.AREAS.items():
        yield f"\n## {area}"
        for rule in rules:
            yield from _entry(rule)
    yield "\n## Thresholds\n\nSet any of them under `quorate_thresholds`.\n"
    yield from ("| Name | Default | Meaning |", "|---|---|---|")
    for limit in fields(Thresholds):
        yield f"| `{limit.name}` | {limit.default} | {limit.metadata['meaning']} |"


def _entry(rule: Rule) -> Iterator[str]:
    yield f"\n### {rule.id}\n"
    yield f"**{' or '.join(rule.severities).capitalize()}.** {rule.description}\n"
    yield f"**The outage:** {rule.why}\n"
    yield f"**Remedy:** {rule.remedy}\n"
    if fix := FIXES.get(rule.id):
        restarts = ", with `quorate_allow_restarts`" if fix.needs_restarts else ""
        yield f"**Repaired** by the role [`{fix.role}`](repair.md){restarts}.\n"
    yield f"Fails:\n\n```text\n{rule.fails}\n```\n\nPasses:\n\n```text\n{rule.passes}\n```"
