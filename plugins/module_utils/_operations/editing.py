"""What the editing modules do: edit, validate, and write unless in check mode. They reload nothing."""

from __future__ import annotations

import os
import time
from collections.abc import Callable
from typing import Any

from ansible.module_utils.basic import AnsibleModule

from .._edits import flags
from .._errors import RefusedError
from .._formats.program import KEEPALIVED
from .._host import journal, storage
from .._host.context import Context
from .._host.daemons import KeepalivedDaemon, ProxyDaemon
from .._host.journal import Contents
from .._probes import discovery
from .._probes.reading import explain
from .._probes.session import ProbeError
from .._protocol import targets
from .._protocol.edits import Instance, Pool, Server
from .._system.system import System
from .._vrrp import editor as keepalived
from . import component, transaction
from .base import Files

COMMON = {"validate": {"type": "bool", "default": True}, "backup": {"type": "bool", "default": False}}

#: It is given the Files, `validate` and the module's own options, and returns the files that change.
Editor = Callable[..., Contents]


def run(module: AnsibleModule, editor: Editor) -> None:
    try:
        result = edit(Context(System()), editor, check=module.check_mode, **module.params)
    except (RefusedError, ProbeError) as error:
        module.fail_json(msg=str(error))
    except OSError as error:
        module.fail_json(msg=f"{error.filename}: {explain(error)}" if error.filename else explain(error))
    module.exit_json(**result)


def edit(context: Context, editor: Editor, *, check: bool, backup: bool, **options: object) -> dict[str, object]:
    """Returns the module's result."""
    files = Files(context)
    after = editor(files, **options)
    backups = {} if check else _write(files, after, backup=backup)
    result: dict[str, object] = {"changed": bool(after), "files": sorted(after), "backups": backups}
    if after:
        result["diff"] = {"prepared": storage.encode(transaction.diff(files, after)).decode(errors="replace")}
    return result


def _write(files: Files, after: Contents, *, backup: bool) -> dict[str, str]:
    """Write the files. Returns where each one's backup is."""
    transaction.require_untouched(files)
    folder = f"{journal.FOLDER}/edits/{time.strftime('%Y%m%dT%H%M%SZ', time.gmtime(files.system.time()))}-{os.getpid()}"
    backups = {path: folder + path for path in after} if backup else {}
    for path, copy in backups.items():
        storage.write_private(files.system, copy, files.seen[path])
    for path, text in after.items():
        files.write(path, text, None)
    return backups


def _locate(files: Files, name: str, paths: list[str]) -> list[str]:
    """The configuration of the daemon that runs with these files, or else just these. It sets how `files` are read."""
    given = discovery.expand_folders(files.host, [os.path.abspath(path) for path in paths])
    found = [daemon for daemon in discovery.daemons(files.host) if daemon["component"] == name and daemon["files"]]
    known = [daemon for daemon in found if set(given) <= set(daemon["files"])]
    if not given and len(known) != 1:
        how_many = "more than one" if known else "no"
        raise RefusedError(f"{how_many} {name} runs or is enabled here; name its configuration")
    files.syntax, files.mounts = name, known[0]["mounts"] if known else None
    return known[0]["files"] if known else given


def _edit_pool(files: Files, kind: str, paths: list[str], pool: Pool, *, validate: bool) -> Contents:
    paths = _locate(files, kind, paths)
    daemon, draft = ProxyDaemon(files.context, targets.Proxy(kind, paths, files.mounts)), files.new_draft()
    asks = pool.close_dead_sessions and validate and daemon.kind.closes_dead_sessions
    daemon.kind.edit(draft, paths, pool, has_keepalives=bool(asks and daemon.kind.has_keepalives(daemon)))
    after: Contents = dict(draft.changed)
    if after and validate:
        daemon.validate(after)
    return after


def _pool(*, servers: list[dict[str, str]] | None, **settings: Any) -> Pool:
    return Pool(**settings, servers=[Server(**server) for server in servers or []])


def haproxy_backend(files: Files, *, paths: list[str] | None, validate: bool, **options: Any) -> Contents:
    return _edit_pool(files, "haproxy", paths or [], _pool(**options), validate=validate)


def nginx_upstream(files: Files, *, path: str | None, validate: bool, **options: Any) -> Contents:
    return _edit_pool(files, "nginx", [path] if path else [], _pool(**options), validate=validate)


def keepalived_instance(files: Files, *, path: str | None, validate: bool, **options: Any) -> Contents:
    paths = _locate(files, KEEPALIVED, [path] if path else [])
    try:
        weights = {str(name): int(weight) for name, weight in options["weights"].items()}
    except (TypeError, ValueError):
        raise RefusedError("each of weights must be a whole number") from None
    scripts, draft = {str(name): str(command) for name, command in options["scripts"].items()}, files.new_draft()
    keepalived.edit(draft, paths[0], Instance(options["name"], options["priority"], scripts, weights))
    after: Contents = dict(draft.changed)
    if after and validate:
        KeepalivedDaemon(files.context, paths, files.mounts).validate(after)
    return after


def static_pod(files: Files, *, path: str, container: str | None, validate: bool, **options: Any) -> Contents:
    path, draft = os.path.abspath(path), files.new_draft()
    wanted = {str(name): flags.spelled(name, value) for name, value in options["flags"].items()}
    flags.edit_manifest(draft, path, wanted, container)
    if draft.changed and validate:
        component.validate_manifest(files.context, files.host, path, draft[path])
    return dict(draft.changed)
