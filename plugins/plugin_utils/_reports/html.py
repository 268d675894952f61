"""report.html: one file, which loads nothing and runs no script but its own."""

from __future__ import annotations

import base64
import hashlib
from functools import cache
from pathlib import Path

import jinja2
from markupsafe import Markup

from .._common.words import count, listing, printable
from .._findings.finding import SEVERITIES
from .._findings.report import Report, log_faults
from . import digest, drills, figures, machines, proposal

_PAGE = Path(__file__).with_name("page")
#: Everything that has a colour also has one of these, and a word.
_SIGNS = {"critical": "✖", "warning": "▲", "info": "●", "fine": "✔", "unknown": "?"}
_LOOKS = {"pass": "fine", "warn": "warning", "fail": "critical", "incomplete": "unknown"}


def render(report: Report) -> str:
    groups = digest.groups(report, folded=False)
    script = (_PAGE / "report.js").read_text(encoding="utf-8")
    return page(
        "report.html.j2",
        report=report,
        groups=groups,
        log_faults=log_faults(report),
        anchors={finding["id"]: f"f-{group.first['id']}" for group in groups for finding in group.findings},
        script=Markup(script),  # noqa: S704 - the collection's own
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def page(template: str, **values: object) -> str:
    return _environment().get_template(template).render(values)


@cache
def _environment() -> jinja2.Environment:
    """One environment for all of a fleet's reports, since compiling the templates takes longer than filling them."""
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_PAGE),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=_printable,
        optimized=False,  # it costs more than it saves on a page that is filled once
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(prose=_prose, listing=listing, counted=count, when=digest.when)
    environment.globals.update(signs=_SIGNS, looks=_LOOKS, severities=SEVERITIES)
    environment.globals.update(digest=digest, drills=drills, figures=figures, machines=machines, proposal=proposal)
    environment.globals["style"] = Markup((_PAGE / "report.css").read_text(encoding="utf-8"))  # noqa: S704
    return environment


def _printable(value: object) -> object:
    return printable(value) if isinstance(value, str) and not isinstance(value, Markup) else value


def _prose(text: str) -> Markup:
    return Markup().join(Markup("<code>%s</code>") % part if code else part for part, code in digest.with_code(text))
