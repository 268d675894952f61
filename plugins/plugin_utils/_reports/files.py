"""Writing a run's files."""

from __future__ import annotations

import fcntl
import json
import os
import shutil
import signal
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from .._common.errors import QuorateError

#: Inside the report folder: where a run's files are until all of them are whole.
_STAGING = ".quorate-writing"


def folder_of(variable: str, value: object) -> Path:
    """An empty path would be the working directory. It is more often a variable of the shell that is not set."""
    if value is None or not str(value).strip():
        raise QuorateError(f"{variable} is empty. Name a folder, or leave the variable out")
    return Path(str(value)).expanduser().absolute()


def prepare(folder: Path) -> None:
    """Makes the folder and tries to write in it, so that a run fails before it calls any host."""
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise QuorateError(f"quorate_report_dir: cannot write to {folder}: {error.strerror}") from None


def as_json(document: Mapping[str, object]) -> str:
    return json.dumps(document, indent=1) + "\n"


def write_json(path: Path, document: Mapping[str, object]) -> None:
    write_text(path, as_json(document))


def write_together(folder: Path, texts: Mapping[str, str], stale: Iterable[str] = ()) -> None:
    """Replaces an earlier run's files by these, and removes the `stale` ones. The folder never has some of each."""
    staging = folder / _STAGING
    try:
        with _locked(folder):
            shutil.rmtree(staging, ignore_errors=True)  # that of a run that was killed
            staging.mkdir(mode=0o700)
            try:
                for name, text in texts.items():
                    write_text(staging / name, text)
                with _uninterrupted():
                    for name in (*texts, *stale):
                        (folder / name).unlink(missing_ok=True)
                    for name in texts:
                        (staging / name).rename(folder / name)
            finally:
                shutil.rmtree(staging, ignore_errors=True)
    except OSError as error:
        raise QuorateError(f"cannot write {error.filename or folder}: {error.strerror}") from None


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)


@contextmanager
def _uninterrupted() -> Iterator[None]:
    before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT, signal.SIGTERM, signal.SIGHUP})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def write_text(path: Path, text: str, mode: int = 0o600) -> None:
    """Writes a file atomically."""
    try:
        with tempfile.NamedTemporaryFile("wb", dir=path.parent, prefix=f".{path.name}.", delete=False) as file:
            try:
                file.write(text.encode("utf-8", "replace"))
                file.flush()
                os.fchmod(file.fileno(), mode)
                os.replace(file.name, path)
            except BaseException:
                os.unlink(file.name)
                raise
    except OSError as error:
        raise QuorateError(f"cannot write {path}: {error.strerror}") from None
