"""report.html: one file, which loads nothing and runs no script but its own."""

from __future__ import annotations

import base64
import hashlib
from pathlib import Path
from typing import Any

import jinja2
from markupsafe import Markup

from .._findings import SEVERITIES, Report
from .._words import count, listing
from . import digest, figures

_PAGE = Path(__file__).with_name("page")
#: Everything that has a colour also has one of these, and a word.
_SIGNS = {"critical": "✖", "warning": "▲", "info": "●", "fine": "✔", "unknown": "?"}


def render(report: Report) -> str:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_PAGE),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=_printable,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(prose=_prose, listing=listing, counted=count, when=digest.when)
    environment.globals.update(digest=digest, figures=figures, report=report, signs=_SIGNS, severities=SEVERITIES)
    groups = digest.groups(report, folded=False)
    environment.globals["anchors"] = {f["id"]: f"f-{group.first['id']}" for group in groups for f in group.findings}
    script, style = ((_PAGE / name).read_text(encoding="utf-8") for name in ("report.js", "report.css"))
    return environment.get_template("report.html.j2").render(
        groups=groups,
        script=Markup(script),  # noqa: S704 - the collection's own
        style=Markup(style),  # noqa: S704
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def _printable(value: Any) -> Any:
    return digest.printable(value) if isinstance(value, str) and not isinstance(value, Markup) else value


def _prose(text: str) -> Markup:
    return Markup().join(Markup("<code>%s</code>") % part if code else part for part, code in digest.with_code(text))
