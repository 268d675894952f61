"""Fitting text to the terminal."""

from __future__ import annotations

import textwrap

from .._common.words import printable

WIDTH = 110


def wrapped(label: str, text: str, hanging: int = 0) -> list[str]:
    indent = " " * (len(label) + hanging)
    return textwrap.wrap(
        printable(text),
        WIDTH,
        initial_indent=label,
        subsequent_indent=indent,
        break_long_words=False,
        break_on_hyphens=False,
    )


def shortened(line: str) -> str:
    return textwrap.wrap(printable(line), WIDTH, max_lines=1, placeholder=" …", break_on_hyphens=False)[0]
