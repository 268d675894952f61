"""docs/modules.md, from the modules' own documentation."""

from __future__ import annotations

import json
import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from antsibull_docs_parser.ansible_doc_text import to_ansible_doc_text
from antsibull_docs_parser.parser import Context, parse

_MODULES = Path(__file__).parent.parent / "plugins/modules"


def render() -> str:
    names = sorted(f"quorate.k8s.{path.stem}" for path in _MODULES.glob("[!_]*.py"))
    command = [str(Path(sys.executable).with_name("ansible-doc")), "--json", *names]
    found = json.loads(subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, check=True).stdout)  # noqa: S603
    intro = "`make docs` writes this page. `ansible-doc quorate.k8s.NAME` also has examples and return values."
    return "\n".join(["# Modules", "", intro, *(line for name in names for line in _module(found[name]["doc"])), ""])


def _module(doc: dict[str, Any]) -> Iterator[str]:
    yield from ("", f"## {doc['module']}", "", f"{doc['short_description']}. {_text(doc['description'])}", "")
    yield from ("| Option | Type | Default | Meaning |", "|---|---|---|---|")
    for name, option in sorted(doc["options"].items()):
        default = "" if option.get("default") is None else f"`{json.dumps(option['default'])}`"
        default = "required" if option.get("required") else default
        kind = ", ".join(f"`{choice}`" for choice in option.get("choices", [])) or option["type"]
        yield f"| `{name}` | {kind} | {default} | {_text(option['description'])} |"


def _text(description: str | list[str]) -> str:
    text = to_ansible_doc_text(parse(description, Context(), errors="exception"), par_sep=" ")
    return re.sub(r"`([^`']*)'|\[(quorate\.k8s\.\w+)\]", r"`\1\2`", text).replace("|", "\\|")
