"""The controller's part of a backup, before and after the hosts have given their parts."""

from __future__ import annotations

import secrets
import shutil
import time
from dataclasses import dataclass
from datetime import datetime, timezone
from pathlib import Path

from ...module_utils._protocol import messages
from ...module_utils._protocol.backup import FILES, SNAPSHOT, Staged
from ...module_utils._protocol.requests import Reply
from .._collecting.spool import Spool
from .._common.errors import QuorateError
from .._common.words import count, listing, size
from .._model import snapshots
from .._model.thresholds import Thresholds, number
from .._platforms import building
from .._reports import files, metrics
from . import archive, gpg, planning, retention
from .planning import Plan


@dataclass(frozen=True)
class Options:
    folder: Path
    keep: int
    passphrase: str

    @classmethod
    def parse(cls, folder: object, keep: object, passphrase: str) -> Options:
        gpg.check(passphrase)
        if not (kept := number("quorate_backup_keep", keep)).is_integer():
            raise QuorateError(f"quorate_backup_keep must be a whole number, and is {keep!r}")
        return cls(files.folder_of("quorate_backup_dir", folder), int(kept), passphrase)


def begin(spool: Spool, options: Options, *, check: bool) -> tuple[Plan, list[str]]:
    """Returns the plan, and it in words."""
    plan = planning.plan(building.build(spool.snapshot(), Thresholds()))
    plan.run = f"{time.strftime('%Y%m%dT%H%M%SZ', time.gmtime())}-{secrets.token_hex(2)}"
    plan.work = "" if check else str(retention.begin(options.folder, plan.size))
    plan.save(spool.folder)
    kind = "an encrypted" if options.passphrase else "an unencrypted"
    kept = f"keep the newest {options.keep}" if options.keep else "keep every earlier backup"
    return plan, [
        f"Plan: back up cluster {plan.cluster_id}",
        f"  1. Take a snapshot of {size(plan.size)} on {plan.source}, and test it there with a restore.",
        f"  2. Copy it, with the keys, manifests and settings of {listing(plan.hosts)}.",
        f"  3. Write {kind} archive to {options.folder}, read it back, and {kept}.",
        *(f"  Note: {note}." for note in plan.notes),
    ]


def part(plan: Plan, host: str, name: str) -> Path:
    return Path(plan.work, f"{plan.hosts.index(host)}-{name}")


def answer_file(spool: Spool, plan: Plan, host: str) -> Path:
    return spool.folder / f"backup-{plan.hosts.index(host)}"


def end(spool: Spool, options: Options, *, check: bool) -> tuple[dict[str, object], list[str]]:
    """Returns the result, and it in words. Whatever happens, no part is left lying about."""
    plan = Plan.load(spool.folder)
    try:
        answers = {host: _answer(spool, plan, host) for host in plan.hosts}
        return ({"cluster_id": plan.cluster_id}, []) if check else _finish(plan, answers, options)
    except OSError as error:
        raise QuorateError(f"cannot write the backup to {options.folder}: {error.strerror}") from None
    finally:
        if plan.work:
            shutil.rmtree(plan.work, ignore_errors=True)


def _answer(spool: Spool, plan: Plan, host: str) -> tuple[Staged, list[str]]:
    """What a host has laid out, and its notes."""
    path = answer_file(spool, plan, host)
    reply = messages.loads(path.read_text(), Reply) if path.exists() else Reply(refused="see the error above")
    if not isinstance(reply.answer, Staged):
        raise QuorateError(f"no backup was made. On {host}: {reply.refused}")
    return reply.answer, reply.notes


def _finish(
    plan: Plan, answers: dict[str, tuple[Staged, list[str]]], options: Options
) -> tuple[dict[str, object], list[str]]:
    parts, notes = {host: part(plan, host, FILES) for host in plan.hosts}, list(plan.notes)
    for host, (staged, said) in answers.items():
        if archive.sha256_of(parts[host]) != staged.files_sha256:
            raise QuorateError(f"no backup was made: the files of {host} were damaged during the transfer")
        notes += [f"on {host}, {note}" for note in said]
    snapshot = answers[plan.source][0].snapshot
    if not snapshot or snapshot.cluster_id != plan.cluster_id:
        raise QuorateError(f"no backup was made: {plan.source} became a member of another cluster during the run")
    facts: archive.Facts = {
        "created_at": snapshots.timestamp(datetime.now(timezone.utc)),
        "cluster_id": plan.cluster_id,
        "quorum": snapshot.quorum,
        "kubernetes": plan.kubernetes,
        "etcd": snapshot.facts,
        "members": snapshot.members,
        "hosts": plan.hosts,
        "notes": notes,
    }
    missing = plan.missing + [f"{host}:{path}" for host, (staged, _) in answers.items() for path in staged.left_out]
    sealed = bool(options.passphrase)
    name = retention.name(plan.series, plan.run, quorum=snapshot.quorum, sealed=sealed, is_partial=bool(missing))
    made = Path(plan.work, name)
    archive.write(made, facts, part(plan, plan.source, SNAPSHOT), parts, options.passphrase)
    manifest = archive.verify(made, options.passphrase)
    removed = retention.put(made, options.folder, plan.series, options.keep)
    path, contents = options.folder / made.name, count(len(manifest["files"]) - 1, "file")
    result = {
        "backup": str(path),
        "cluster_id": plan.cluster_id,
        "quorum": snapshot.quorum,
        "revision": snapshot.facts["revision"],
        "complete": snapshot.quorum and not missing,
        "missing": missing,
        "encrypted": sealed,
    }
    return {**result, "removed": list(map(str, removed))}, [
        f"{'Backup' if result['complete'] else 'Partial backup'}: {path}",
        f"  {size(path.stat().st_size)}: revision {snapshot.facts['revision']}, tested with a restore, and {contents}.",
        *(f"  Note: {note}." for note in notes),
        *(
            []
            if sealed
            else ["  It is NOT encrypted, and has the CA keys. To encrypt it, set quorate_backup_passphrase."]
        ),
        *(f"  Removed {old.name}" for old in removed),
    ]


def metrics_of(result: dict[str, object], cluster: str) -> str:
    stored = Path(str(result["backup"])).stat()
    gauges = [
        ("backup_timestamp_seconds", "When the last backup was made.", stored.st_mtime),
        ("backup_complete", "1 if it had a quorum behind it, and has every host's files.", bool(result["complete"])),
        ("backup_encrypted", "1 if it is encrypted.", bool(result["encrypted"])),
        ("backup_size_bytes", "The size of its archive.", stored.st_size),
    ]
    return metrics.exposition([(name, text, [({}, value)]) for name, text, value in gauges], cluster)
