"""docs/rules.md and docs/signatures.md, made from the rules and the signatures themselves."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import fields

from .._diagnosis.signatures.catalog import SIGNATURES
from .._diagnosis.signatures.signature import Depth
from .._findings.rule import Rule
from .._fixes.catalog import FIXES
from .._model.thresholds import Thresholds
from .._rules import catalog

_INTRODUCTION = """\
# Rules

<!-- Generated from plugins/plugin_utils/_rules by `make docs`. Edit the rules, not this page. -->

Each rule has a stable id and one or more of these severities:

- **Critical:** something is broken now, or will break at the next restart or when one host is lost.
- **Warning:** an outage is more likely, or would last longer, than necessary.
- **Info:** the finding never affects the verdict.

Names in `snake_case`, such as `cert_warning_days`, are [thresholds](#thresholds) that you can change.
"""
_OF_SIGNATURES = """\
# Log signatures

<!-- Generated from plugins/plugin_utils/_diagnosis/signatures by `make docs`. Edit those, not this page. -->

A signature is one kind of log line. It covers several wordings of the same message, and has a stable id.
[The diagnosis](logs.md) ranks signatures in the order of this page."""
_DEPTHS = {
    Depth.CAUSE: "Lines that name a fault",
    Depth.ETCD: "Trouble in etcd",
    Depth.CLIENT: "What clients and load balancers see",
    Depth.CONSEQUENCE: "Consequences",
    Depth.ROUTINE: "Routine",
}


def render() -> str:
    return "\n".join(_lines()) + "\n"


def render_signatures() -> str:
    lines = [_OF_SIGNATURES]
    for depth, title in _DEPTHS.items():
        lines += [f"\n## {title}\n", "| The log says | It means | The cause, or what to do |", "|---|---|---|"]
        for signature in (signature for signature in SIGNATURES.values() if signature.depth is depth):
            signs = {**signature.candidates, **dict.fromkeys(signature.explained_by, "the audit finds it")}
            causes = "<br>".join(f"[{rule}](rules.md#{rule}), if {sign}" for rule, sign in signs.items())
            causes = causes or signature.remedy.format(address="that address", detail="what the line names")
            lines.append(f"| **{signature.title}**<br>`{signature.id}` | {signature.meaning} | {causes} |")
    return "\n".join(lines) + "\n"


def _lines() -> Iterator[str]:
    yield _INTRODUCTION
    yield from ("| Area | Rules |", "|---|---|")
    for area, rules in catalog.AREAS.items():
        yield f"| {area} | {', '.join(f'[{rule.id}](#{rule.id})' for rule in rules)} |"
    for area, rules in catalog.AREAS.items():
        yield f"\n## {area}"
        for rule in rules:
            yield from _entry(rule)
    yield "\n## Thresholds\n\nYou can set any threshold under `quorate_thresholds`.\n"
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
