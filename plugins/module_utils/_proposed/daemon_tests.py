"""Giving proposed files to the own test of a proxy or of keepalived."""

from __future__ import annotations

import re
import subprocess
from typing import TYPE_CHECKING

from .._errors import RefusedError
from .._formats.program import KEEPALIVED
from .._formats.redaction import MASK, scrub_log
from .._host import storage
from .._host.context import Context
from .._host.daemons import Daemon, KeepalivedDaemon, ProxyDaemon
from .._probes import commands, proxies
from .._protocol import targets
from .._proxies.registry import kind_of
from .staging import Staging

if TYPE_CHECKING:
    from .._records import balancers
    from .._records.proposed import ProposalTest

SECONDS = 30
_MOST_COMPLAINTS = 20
#: What nginx's test creates, in its configuration and in the output of `nginx -V`.
_OWN_FILES = re.compile(r"""(?:_log|\bpid|lock_file|(?:log|pid|lock)-path)[=\s]+["']?(/[^\s;"'$]+)""")
_OWN_FOLDERS = re.compile(r"""(?:temp[-_]path|cache_path)[=\s]+["']?(/[^\s;"']+)""")


class _NoProgramError(RefusedError):
    """There is no binary to ask."""


def test(
    context: Context, found: balancers.Daemon, paths: list[str], staged: dict[str, str], shown: str
) -> ProposalTest:
    """`paths` are all of the daemon's files, and `shown` is their masked text: a message may quote only that."""
    name = found["component"]
    if "container" in found:
        return {"skipped": f"{name} runs under {found['container']['engine'].title()}, where it is not tested"}
    try:
        if name == KEEPALIVED:
            return _of_keepalived(KeepalivedDaemon(context, found["files"], found.get("mounts")), staged, shown)
        return _of_proxy(context, found, paths, staged, shown)
    except RefusedError as error:
        return {"skipped": str(error), "failed": not isinstance(error, _NoProgramError)}


def _of_proxy(
    context: Context, found: balancers.Daemon, paths: list[str], staged: dict[str, str], shown: str
) -> ProposalTest:
    kind = kind_of(found["component"])
    if not kind.test_flags:
        return {"skipped": f"{kind.title} is not asked to test it"}
    daemon = ProxyDaemon(context, targets.Proxy(kind=kind.name, files=found["files"], mounts=found.get("mounts")))
    named = ""
    if kind.test_creates_files:
        texts = (staged[path] if path in staged else storage.read(path) or "" for path in paths)
        named = "\n".join([_run(daemon, ["-V"], {}).stdout, *texts])
    done = _run(daemon, kind.test_arguments([daemon.inside(path) for path in found["files"]]), staged, named)
    if not done.returncode:
        return {"ok": True}
    complaint = proxies.first_complaint(kind, shown, done.stdout)
    file = next((path for path in paths if daemon.inside(path) == complaint["file"]), None)
    return {"ok": False, "message": complaint["message"], "file": file, "line": complaint["line"] if file else None}


def _of_keepalived(daemon: Daemon, staged: dict[str, str], shown: str) -> ProposalTest:
    """It has one exit code for what stops it and for what it runs with, so the controller goes by its words."""

    def quote(line: str) -> str:
        masked = re.sub(r"(?<!\w)'(.*)'", lambda found: found[0] if found[1] in shown else MASK, line)
        return scrub_log(re.sub(r"[^ -~]", "?", masked.strip()))[:200]

    def without_place(line: str) -> str:
        return re.sub(r"\(.*?Line \d+\)", "", line).strip()

    arguments = ["-t", "-f", daemon.inside(daemon.files[0])]
    done = _run(daemon, arguments, staged)
    if not done.returncode:
        return {"ok": True}
    if "invalid option" in done.stdout:
        return {"skipped": "this version of keepalived has no test"}
    lines = [line for line in done.stdout.splitlines() if line.strip()] or [f"it exited with {done.returncode}"]
    old = set(map(without_place, _run(daemon, arguments, {}).stdout.splitlines()))
    lines = sorted(lines, key=lambda line: without_place(line) in old)[:_MOST_COMPLAINTS]
    return {
        "ok": None,
        "complaints": list(map(quote, lines)),
        "old_complaints": [quote(line) for line in lines if without_place(line) in old],
    }


def _run(
    daemon: Daemon, arguments: list[str], staged: dict[str, str], named: str = ""
) -> subprocess.CompletedProcess[str]:
    """Runs the daemon's own binary. `named` is text that names what it may create."""
    system, name = daemon.context.system, daemon.name
    pid = next((process["pid"] for process in daemon.processes()), None)
    if daemon.contained and not pid:
        raise _NoProgramError(f"no {name} pod runs with this file yet")
    binary = system.executable(pid) if pid and daemon.contained else system.which(name, commands.SYSTEM_PATH)
    if not binary:
        raise _NoProgramError(f"{name} is not installed on the host itself")
    inside = {daemon.inside(path): text for path, text in staged.items()}
    view = Staging(inside, pid if daemon.contained else None, _OWN_FILES.findall(named), _OWN_FOLDERS.findall(named))
    try:
        return system.execute([binary, *arguments], SECONDS, proxies.environment(pid), view)
    except subprocess.TimeoutExpired:
        raise RefusedError(f"the test of {name} did not end within {SECONDS} s") from None
    except subprocess.SubprocessError:
        raise RefusedError(f"the files cannot be staged for {name}: that takes root with CAP_SYS_ADMIN") from None
    except OSError as error:
        raise RefusedError(f"cannot run {name}: {error.strerror}") from None
