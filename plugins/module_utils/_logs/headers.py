"""What comes before a log line's message: the wrapper of a journal or a runtime, then the program's own header."""

from __future__ import annotations

import re
from functools import cache

from .times import MONTHS

_CLOCK = r"\d\d:\d\d:\d\d(?:[.,]\d{1,9})?"
_ZONE = r"(?:Z|[+-]\d\d:?\d\d)"
_ISO = rf"\d{{4}}-\d\d-\d\dT{_CLOCK}{_ZONE}?"
_SYSLOG = rf"(?:{MONTHS}) [ \d]?\d {_CLOCK}"
_WRAPPER = "|".join(
    (
        r'\{"log": ?"',  # Docker
        rf"{_ISO} std(?:out|err) [FP] ",  # CRI
        rf"(?:{_ISO}|{_SYSLOG}) (?P<host>[\w.-]{{1,80}}) (?P<tag>[\w./@-]{{1,200}})(?:\[\d+\])?: ",
        rf"\[pod/[\w.-]+/(?P<container>[\w-]+)\] (?:{_ISO} )?",  # kubectl logs --prefix
        rf"{_ISO} (?=[IWEF]\d{{4}} |\{{|\d{{4}}[-/]|raft)",  # kubectl logs --timestamps
    )
)
_OWN = "|".join(
    (
        rf"[IWEF][01]\d{{3}} {_CLOCK} +(?P<pid>\d+) [\w.-]+:\d+\] ",  # klog
        r'\{\\?"(?:level|ts)\\?": ?[\\"\d]',  # zap
        rf"\d{{4}}-\d\d-\d\d {_CLOCK} [DINWEC] \| ",  # etcd up to 3.4
        rf"(?:raft)?\d{{4}}/\d\d/\d\d {_CLOCK} ",  # Go's log, nginx
        r"\[(?:NOTICE|WARNING|ALERT)\] +(?:\d{3}/\d{6} )?\(\d+\) : ",  # HAProxy
        rf"(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun) {_SYSLOG} \d{{4}}: ",  # keepalived on a console
        r'time=\\?"\d{4}-',  # logrus
    )
)
_STEPS = "preflight|certs|kubeconfig|control-plane|check-etcd|etcd|kubelet-start|kubelet-check|upload-config|discovery"
#: In order of preference: a wrapper's time has a year and a zone more often than the program's own.
_TIMES = (
    rf'"time": ?"({_ISO})"\}}',
    rf"^(?:\[pod/\S+ )?({_ISO})",
    rf'(?:"ts\\?": ?|time=)\\?"({_ISO})',
    r'(?:"ts\\?": ?|"__REALTIME_TIMESTAMP" ?: ?")(\d{10}[\d.]*)',
    rf"^(?:.{{0,300}}?(?:: |raft|\"))?(\d{{4}}[-/]\d\d[-/]\d\d {_CLOCK})",
    rf"(?<!\w)[IWEF]([01]\d{{3}} {_CLOCK})",
    rf"({_SYSLOG})",
)
_ERROR = (
    r'(?<!\w)[EF][01]\d{3} \d\d:| [EC] \| |"level\\?": ?\\?"(?:error|fatal|panic)|level=(?:error|fatal)'
    r'|\[(?:ALERT|ERROR|error|crit|alert|emerg)\b|(?:^|: |")(?:[Ee]rror(?::| execution)|ERROR|FATAL|panic:)'
)
#: Every line that `is_error` accepts holds one of these. The patterns are for its shape: see `layouts`.
ERROR_MARKS = rb"E(?:0{4} | \| |RROR|RT\])", rb"F(?:0{4} |ATAL)", rb"\[(?:0rit|0l0rt|0m0rg)\]"
ERROR_WORDS = b"rror", b" C | ", b"fatal", b"panic"
_HEAD_BYTES = 400


@cache
def pattern(text: str) -> re.Pattern[bytes]:
    """Compiled at its first use, which on a quiet host may never come."""
    return re.compile(text.encode())


def _header() -> re.Pattern[bytes]:
    return pattern(rf"(?=[\d{{\[A-Zrt])(?:{_WRAPPER})?(?:{_OWN})?")


def header(line: bytes) -> re.Match[bytes] | None:
    match = _header().match(line, len(line) - len(line.lstrip(b" \t>`")))
    return match if match and match[0] else None


def is_record(line: bytes) -> bool:
    """Whether only a log or an installer's output has such a line."""
    return bool(header(line) or pattern(rf'\[(?:{_STEPS})\] [A-Za-z]|\{{.*"__REALTIME_TIMESTAMP"').match(line))


def starts(line: bytes) -> list[int]:
    """Where further records begin in a line whose breaks were lost."""
    own = header(line)
    after = own.end() if own else 1
    if not pattern(r":\d\d:\d\d|\) : |\] [A-Za-z]").search(line, after):
        return []
    unnamed = [re.sub(r"\?P<\w+>", "?:", text) for text in (_WRAPPER, _OWN)]
    record = pattern(rf"(?:{unnamed[0]})(?:{unnamed[1]})?|{unnamed[1]}|\[(?:{_STEPS})\] ")
    # A record that is quoted in another is a part of that one.
    quoted = (b'"', b"\\n", b"=", b"\\t")
    return [found.start() for found in record.finditer(line, after) if not line.endswith(quoted, 0, found.start())]


def time_at(line: bytes) -> slice:
    for index, text in enumerate(_TIMES):
        match = pattern(text).search(line[:_HEAD_BYTES] if index and not line.startswith(b"{") else line)
        if match:
            return slice(*match.span(1))
    return slice(0, 0)


def is_error(line: bytes) -> bool:
    match = header(line)
    own = match and match["pid"]
    return bool(pattern(_ERROR).search(line, 0, match.end() if match and own else _HEAD_BYTES))
