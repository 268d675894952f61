"""Enough TOML to look up the settings of containerd and CRI-O. It does not tell whether a file is valid."""

from __future__ import annotations

import re

_LINE = re.compile(
    r"""^[ \t]*(?:\[+([^\]\n]+)\]+|([\w."'-]+)[ \t]*=[ \t]*(\[[^\]]*\]|"[^"\n]*"|'[^'\n]*'|[^\s#]+))""", re.MULTILINE
)


class Settings(dict[str, list[str]]):
    """By dotted name, without quotes. A single value is a list of one."""

    def all(self, ending: str) -> list[str]:
        return [value for name, values in self.items() if f".{name}".endswith(f".{ending}") for value in values]

    def last(self, ending: str) -> str:
        return next(filter(None, reversed(self.all(ending))), "")

    def top(self, name: str) -> str:
        return "".join(self.get(name, []))


def read(text: str) -> Settings:
    found, table = Settings(), ""
    for heading, key, value in _LINE.findall(re.sub(r"(?m)^[ \t]*#.*", "", text)):
        if heading:
            table = f"{heading.strip()}."
        else:
            items = re.findall(r"""["']([^"']*)["']""", value) if value[0] in "[\"'" else [value]
            found[re.sub(r"""["']""", "", table + key)] = items
    return found
