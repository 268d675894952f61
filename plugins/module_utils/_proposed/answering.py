"""What a host finds out about the files that are proposed for it. It changes nothing."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING

from .._boot import balancers
from .._boot.files import Inventory, read
from .._boot.units import Units
from .._errors import RefusedError
from .._formats.addresses import Target, parse_target
from .._formats.program import KEEPALIVED
from .._formats.redaction import digester
from .._host import storage, trial
from .._host.context import Context
from .._probes import clients, proxies
from .._probes.discovery import Host
from .._probes.files import LiveFiles
from .._probes.reading import read_bytes
from .._proxies.loading import load_proxy
from . import daemon_tests, readers
from .overlay import Overlay
from .readers import Reader

if TYPE_CHECKING:
    from .._records.proposed import ProposalAnswer, ProposalTest
    from .._records.snapshot import HostEvidence

#: The refusals of a trial that are about the host, and not about the manifest.
_CANNOT_TRY = ("a trial start takes ", "cannot start ", "cannot read ")


def answer(context: Context, texts: dict[str, str], evidence: HostEvidence, digest_key: str) -> ProposalAnswer:
    """`texts` are the proposed files by path, and `evidence` is what the audit has just found here."""
    host, digest = context.discover(), digester(digest_key.encode())
    same = [path for path, text in texts.items() if _has(path, text)]
    staged = {path: text for path, text in texts.items() if path not in same}
    real = LiveFiles(host.session, digest)
    files = Overlay(real, {path: storage.encode(text) for path, text in staged.items()}, digest)
    affected = [one for one in readers.follow(files, evidence).readers if not staged.keys().isdisjoint(one.paths)]
    # First, since the session's deadline is shorter than a test may take.
    reached = clients.reach(host, dict.fromkeys(_targets(files, affected)), "lb-backend-down")
    inventory = Inventory()
    for script in (script for reader in affected for script in reader.scripts if script not in staged):
        if inventory.check(KEEPALIVED, script, "script", "check script") and read(script).startswith("#!"):
            real.record(script, "script")
    return {
        "present": list(filter(os.path.isfile, texts)),
        "same": same,
        "files": real.records,
        "reached": reached,
        "listening": balancers.listening(Units()) if any(reader.daemon for reader in affected) else [],
        "notes": inventory.notes,
        "tests": {reader.key: _test(context, host, files, reader, staged) for reader in affected},
    }


def _has(path: str, text: str) -> bool:
    with suppress(OSError):
        return read_bytes(path) == storage.encode(text)
    return False


def _targets(files: Overlay, affected: list[Reader]) -> Iterator[Target]:
    """What the audit would ask for /readyz. A container's own network is not the host's."""
    for daemon in (reader.daemon for reader in affected):
        if daemon and "container" not in daemon:
            yield from proxies.api_backends(load_proxy(files, daemon, whole=True))
    for record in files.records.values():
        if record.get("server") and not record["proxied"]:
            yield parse_target(record["server"], 443)


def _test(context: Context, host: Host, files: Overlay, reader: Reader, staged: dict[str, str]) -> ProposalTest:
    if reader.daemon:
        paths = load_proxy(files, reader.daemon, whole=True).files
        shown = "\n".join(record.get("text", "") for path in paths if (record := files.record(path, reader.name)))
        return daemon_tests.test(context, reader.daemon, reader.paths, staged, shown)
    if not reader.program or reader.program.origin != "pod":
        return {"skipped": f"{reader.name} has no test of a unit's settings"}
    path, said = reader.paths[0], len(context.notes)
    others = {other: text for other, text in staged.items() if other != path}
    try:
        trial.try_manifest(context, host, path, staged.get(path) or storage.read(path) or "", staged=others)
    except RefusedError as error:
        if str(error).startswith(_CANNOT_TRY):
            return {"skipped": str(error), "failed": True}
        message = str(error).partition("; to bring and mount it")[0]  # that advice is for a rollout
        return {"ok": False, "message": message, "file": path if path in staged else None}
    return {"skipped": "; ".join(context.notes[said:])} if context.notes[said:] else {"ok": True}
