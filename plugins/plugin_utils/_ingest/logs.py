"""Finding the logs among a bundle's files, and summarising them as they are read."""

from __future__ import annotations

import re
from collections.abc import Iterable
from datetime import datetime
from itertools import chain

from ...module_utils._logs import blocks, headers
from ...module_utils._logs.blocks import PASTE_BYTES
from ...module_utils._logs.layouts import Source
from ...module_utils._logs.scanner import Scanner
from ...module_utils._logs.times import Calendar
from ...module_utils._records.logs import LogSummary
from . import lines
from .sources import Entry

_HEAD_BYTES = 64 * 1024
_COMMENT = re.compile(rb"(?:^|\s)[#!].*")
#: How a program's error begins when it has no header.
_BARE_ERROR = re.compile(
    rb"(?:error|Error|ERROR|fatal|fatal error|FATAL|panic): \S+ \S|Error from server|error execution phase"
    rb"|Job for \S+ failed|(?:FATA|ERRO)\[|(?:FATAL|ERROR) +\w+ \w|Unable to connect to the server"
    rb"""|["`]?(?:[Ff]ailed|[Uu]nable) to \w[^:]{0,200}: \S"""
)
_JOURNAL_FILE = b"LPKSHHRH"
_REPORT = re.compile(
    rb"""[{<].{0,400}?(?:"quorate\.k8s(?:/re\w+)?"|quorate\.k8s report)"""
    rb"|# (?:HELP quorate_|Apply with `git|Left out: )",
    re.DOTALL,
)


def _lines(data: bytes) -> list[bytes]:
    return [line for block in blocks.blocks([data], set()) for line in block.splitlines() if line.strip()]


def _is_frame(line: bytes) -> bool:
    """Whether it is a prompt, a fence, or one of journalctl's own remarks."""
    return line.startswith(b"-- ") or lines.is_border(line.decode(errors="replace"))


def is_log(data: bytes) -> bool:
    """Whether most of its first lines are a log's."""
    first = _lines(data[:_HEAD_BYTES])[:50]
    return 2 * sum(map(headers.is_record, first)) > len(first)


def is_report(data: bytes) -> bool:
    """Whether a file is one of our own reports. Our own output quotes log lines and configuration, and is neither."""
    return bool(_REPORT.match(data))


def unreadable(data: bytes) -> str | None:
    binary = data.startswith(_JOURNAL_FILE)
    return "is a binary journal; export it with `journalctl --file FILE -o short-iso`" if binary else None


def summarise(entry: Entry, now: datetime) -> LogSummary | None:
    """The summary of a log, or None if the file has no log line."""
    data = entry.data or b""
    if is_report(data) and not is_log(data):
        return None
    summary = scan(chain([data], entry.rest), now, entry.path)
    summary["notes"] += [f"it ends early: {damage}" for damage in entry.damage]
    has_lines = any(headers.is_record(line) or _BARE_ERROR.match(line) for line in _lines(data[:_HEAD_BYTES]))
    return summary if summary["groups"] or summary["last"] or has_lines else None


def beside_configuration(entry: Entry, now: datetime) -> LogSummary | None:
    """The summary of the log lines in a pasted configuration.

    A paste can hold both. A comment that quotes an error is not a log line.
    """
    texts = (line if headers.is_record(line) else _COMMENT.sub(b"", line) for line in _lines(entry.data or b""))
    summary = scan([b"\n".join(texts)], now, entry.path)
    summary["errors"] = [error for error in summary["errors"] if headers.is_record(error["sample"].encode())]
    return summary if summary["groups"] or summary["errors"] else None


def scan(pieces: Iterable[bytes], now: datetime, path: str, program: str | None = None) -> LogSummary:
    rest, head = iter(pieces), b""
    while len(head) <= PASTE_BYTES and (piece := next(rest, None)) is not None:
        head += piece
    source = Source.PASTE if len(head) <= PASTE_BYTES else Source.FILE
    scanner = Scanner(Calendar(now.timestamp()), source, name=path, program=program)
    summary: LogSummary = {"path": path, "host": None, **scanner.scan(chain([head], rest))}
    if source is Source.PASTE:
        summary["foreign_lines"] = sum(not (headers.is_record(line) or _is_frame(line)) for line in _lines(head))
    return summary
