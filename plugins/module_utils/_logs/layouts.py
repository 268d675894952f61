"""Where the parts of a line are. That holds for every line of the same shape."""

from __future__ import annotations

from collections.abc import Callable
from enum import Enum, auto
from functools import cache
from operator import itemgetter
from typing import NamedTuple

from . import headers, matching
from .sieve import Sieve
from .wordings.wording import Wording

#: A line's shape is the line with every hexadecimal digit made 0. Times, addresses, ports and ids drop out of it,
#: and all else stays where it was.
SHAPE = bytes.maketrans(b"123456789abcdef", b"0" * 15)
#: Shapes that have one skeleton and hold the same needles differ only in names, such as pods'. They share a layout.
SKELETON = bytes.maketrans(b"ghijklmnopqrstuvwxyz", b"0" * 20)
_VARIABLE = r'(?<=[=: ])\\*"[^"]*"|[^\s"]*\d[^\s"]*'
#: zap's and logrus's.
_MESSAGE_FIELD = r'(?:"msg\\?": ?|\blevel=\w+ msg=)\\?"([^"]*)'
_TEMPLATE_BYTES = 90


class Source(Enum):
    """Where a log comes from. The more someone has picked its lines, the more of them matter."""

    HOST = auto()
    FILE = auto()
    #: A file of `blocks.PASTE_BYTES` at most.
    PASTE = auto()


class Layout(NamedTuple):
    """What lines of one shape say, and how to cut their parts out."""

    #: None for an error that no signature matches.
    wording: Wording | None
    #: For an error. It may hold a secret, and is never shown.
    template: bytes | None
    #: The host, the syslog tag, the container, the process id, the address and the detail.
    fields: Callable[[bytes], tuple[bytes, ...]]
    #: The offsets in those at which lines of this shape can differ.
    columns: list[int]
    time: Callable[[bytes], bytes]
    before_time: Callable[[bytes], bytes]


@cache
def sieve() -> Sieve:
    """The sieve that lets through the shapes of all lines that may have a layout."""
    needles = (*(wording.needle for wording in matching.WORDINGS), *headers.ERROR_WORDS)
    return Sieve((needle.translate(SHAPE) for needle in needles), headers.ERROR_MARKS)


def of(line: bytes, source: Source) -> Layout | None:
    """A line's layout. None if it is no error and matches no signature."""
    match = matching.match(line, is_live=source is Source.HOST)
    error = headers.is_error(line) or (source is Source.PASTE and headers.is_complaint(line))
    if not match and not error:
        return None
    spans = headers.origin(line) + (match.spans if match else [(0, 0)] * 2)
    shape, time = line.translate(SHAPE).translate(SKELETON), headers.time_at(line)
    columns = [at for span in spans for at in range(*span) if shape[at] == ord("0")]
    kind = template(line) if error else None
    fields, before_time = itemgetter(*(slice(*span) for span in spans)), itemgetter(slice(time.start))
    return Layout(match.wording if match else None, kind, fields, columns, itemgetter(time), before_time)


def template(line: bytes) -> bytes:
    """The start of the message, without its values and numbers."""
    header = headers.header(line)
    message = line[header.end() if header else 0 :][: 10 * _TEMPLATE_BYTES]
    if field := headers.pattern(_MESSAGE_FIELD).search(message):
        message = field[1]
    message = message.replace(b'"Unhandled Error" err="', b"", 1)  # or all of these would be of one kind
    return headers.pattern(_VARIABLE).sub(b"", message)[:_TEMPLATE_BYTES]
