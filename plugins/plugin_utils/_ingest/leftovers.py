"""Lines of a paste that belong to nothing that was read, and tell of a failure. They must not pass in silence."""

from __future__ import annotations

import re

from . import lines

#: From systemctl, etcdctl, HAProxy's statistics, curl, nc, crictl and kubectl.
_FAILURE = re.compile(
    r"Active: (?:failed|activating \(auto)|^\s*failed\s*$|\bstatus=[1-9]\d*/|\balarm:[A-Z]|[,| ]DOWN(?:[,| ]|$)"
    r"|^\s*curl: \(\d+\)|(?i:connection refused|no route to host)|\b(?:Exited|NotReady|CrashLoopBackOff)\b"
)
WHY = "it tells of a failure, in a form that is not read. Give the log of the program that fails"


def failures(texts: list[str], taken: list[range]) -> list[int]:
    """Their numbers. `taken` has the indexes of the lines that are in some part."""
    read = {at for span in taken for at in span}
    found = (at for at, text in enumerate(texts) if at not in read and _FAILURE.search(text[: lines.HEAD]))
    return [
        at + 1
        for at in found
        if not (lines.is_filler(texts[at]) or lines.is_log(texts[at]) or lines.is_shell(texts[at]))
    ]
