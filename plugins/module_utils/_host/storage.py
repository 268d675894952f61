"""Reading and writing a host's files, so that they are whole at every moment and keep their owner, mode and label."""

from __future__ import annotations

import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING

from .._errors import RefusedError
from .._probes.reading import explain, read_bytes

if TYPE_CHECKING:  # the audit reads the journal, and loads no more than it must
    from .._system.base import Attributes
    from .._system.system import System

PRIVATE = 0o700


def decode(data: bytes) -> str:
    """Any bytes survive the way there and back."""
    return data.decode("utf-8", "surrogateescape")


def encode(text: str) -> bytes:
    return text.encode("utf-8", "surrogateescape")


def read(path: str) -> str | None:
    try:
        return decode(read_bytes(path))
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError as error:
        raise RefusedError(f"cannot read {path}: {explain(error)}") from None


def attributes(path: str) -> Attributes | None:
    if not os.path.exists(path):
        return None
    status, extended = os.stat(path), {}
    with suppress(OSError):  # the file system has none
        extended = {name: os.getxattr(path, name).hex() for name in os.listxattr(path)}
    return {
        "mode": stat.S_IMODE(status.st_mode),
        "owner": [status.st_uid, status.st_gid],
        "extended": extended,
        "link": os.readlink(path) if os.path.islink(path) else None,
    }


def write(system: System, path: str, text: str | None, like: Attributes | None = None) -> None:
    """Write a file, or remove it if the text is None. A link is written through. `like` is for a new file."""
    try:
        if text is None:
            system.remove(path)
            return
        if like and (link := like.get("link")) and not os.path.lexists(path):
            system.symlink(link, path)
        real = os.path.realpath(path)
        if os.path.exists(real) and (os.stat(real).st_nlink > 1 or system.mounters(real)):
            system.overwrite_file(real, encode(text))
        else:
            system.replace_file(real, encode(text), attributes(real) or like)
    except OSError as error:
        raise RefusedError(f"cannot write {path}: {explain(error)}") from None


def write_private(system: System, path: str, text: str | None) -> None:
    """Write a file of our own, with the folders on its way."""
    try:
        system.make_folder(os.path.dirname(path), PRIVATE)
    except OSError as error:
        raise RefusedError(f"cannot write {path}: {explain(error)}") from None
    write(system, path, text)


@contextmanager
def temporary_folder(system: System, parent: str) -> Iterator[str]:
    """A private folder that is removed after the block."""
    path = os.path.join(parent, f".quorate-{os.urandom(6).hex()}")
    try:
        system.make_folder(path, PRIVATE)
        yield path
    finally:
        system.remove_tree(path)
