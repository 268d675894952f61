"""Client certificates that are already on the host."""

from __future__ import annotations

import ssl
from collections.abc import Iterable, Iterator
from contextlib import suppress

from .._formats import cleaning, kubeconfig, yaml_reader
from .._formats.program import Program
from .._formats.source import FormatError
from . import wire
from .reading import read_bytes


def pair(program: Program | None, certificate: str, key: str) -> tuple[str | None, str | None]:
    """The host's paths of the certificate and the key that two flags name."""
    return (program.file_of(certificate), program.file_of(key)) if program else (None, None)


def from_files(pairs: Iterable[tuple[str | None, str | None]]) -> Iterator[ssl.SSLContext]:
    """A client for each pair of certificate and key that can be loaded."""
    for certificate, key in dict.fromkeys(pairs):
        if certificate and key:
            with suppress(OSError):
                yield wire.context(certificate, key)


def from_kubeconfigs(paths: Iterable[str], *, verifying: bool = False) -> Iterator[ssl.SSLContext]:
    """A client for each kubeconfig whose certificate can be loaded. Tokens and credential plugins are never used."""
    pieces: list[kubeconfig.Piece] = ["certificate", "key", "ca"] if verifying else ["certificate", "key"]
    for path in paths:
        with suppress(OSError, FormatError, ValueError):
            settings = kubeconfig.current(yaml_reader.load(cleaning.clean(read_bytes(path)).text))
            texts = []
            for piece in pieces:
                file = kubeconfig.referenced(settings, piece, path)
                texts.append(
                    kubeconfig.embedded(settings, piece) or (read_bytes(file).decode("latin-1") if file else "")
                )
            client = wire.context_from_text(*texts[:2])
            yield wire.verifying(client, texts[2]) if verifying else client
