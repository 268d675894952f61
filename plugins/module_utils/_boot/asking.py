"""Asking a program whether it would start with what is on disk, in a way that cannot start it."""

from __future__ import annotations

import pwd
import re
import subprocess
from typing import TYPE_CHECKING, NamedTuple

from .._formats.program import DAEMONS
from .._formats.redaction import MASK, scrub_log
from .._probes.commands import SYSTEM_PATH
from .._probes.reading import explain
from .._proxies.registry import KINDS

if TYPE_CHECKING:
    from .._records.balancers import ConfigTest

#: No file can exist under this path.
_NOWHERE = "/dev/null/quorate"
#: The kubelet has no test. It validates its flags and its configuration first and then loads its client CA, so it ends
#: there, having written nothing. Each of the last two settings would stop it too. The first two words take the fall for
#: a flag before them that lacks its value.
_STOP_KUBELET = (
    *("--v", "0", "--tls-cert-file=/dev/null", "--tls-private-key-file=/dev/null", f"--client-ca-file={_NOWHERE}"),
    *("--exit-on-lock-contention", "--lock-file=", f"--root-dir={_NOWHERE}"),
)
_KUBELET_STOPPED = re.compile(f"client CA file {_NOWHERE}|no lock file specified")
#: What to add to a program's command line to have it check its flags and its configuration, and exit.
_TESTS = {
    "kubelet": _STOP_KUBELET,
    "containerd": ("config", "dump"),
    "kube-proxy": ("--write-config-to=/dev/null",),
    **{kind.name: kind.test_flags for kind in KINDS.values() if kind.test_flags},
    "keepalived": ("--config-test",),
    "dockerd": ("--validate",),
    "dnsmasq": ("--test",),
}
#: These read all their flags before they act on `--version`.
_FLAGS_ONLY = ("etcd", "kube-apiserver", "kube-controller-manager", "kube-scheduler", "cri-dockerd", "crio")
#: Older ones have no test, or one that is not meant to run beside the daemon.
_TESTS_SINCE = {"keepalived": (2, 0, 10), "dockerd": (23, 0, 0)}
_PROXY_ERRORS = "|".join(kind.error_prefix for kind in KINDS.values() if kind.test_flags)
_COMPLAINT = re.compile(rf"(?i)\berr=|error|bad |fail|fatal|unknown|invalid|not defined|{_PROXY_ERRORS}|^usage")


class Command(NamedTuple):
    """How a unit starts its program."""

    argv: list[str]
    env: dict[str, str]
    user: str
    timeout: float

    def run(self, *arguments: str) -> tuple[int | None, str]:
        """As the unit's user, who may be able to write to the program. No code if it did not end."""
        try:
            account = pwd.getpwuid(int(self.user)) if self.user.isdigit() else pwd.getpwnam(self.user or "root")
            done = subprocess.run(  # noqa: S603
                [self.argv[0], *arguments],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                env={"PATH": SYSTEM_PATH, **self.env},
                cwd="/",
                timeout=self.timeout,
                check=False,
                user=account.pw_uid if self.user else None,
                group=account.pw_gid if self.user else None,
                extra_groups=[] if self.user else None,
            )
        except subprocess.TimeoutExpired:
            return None, "it did not end in time"
        except KeyError:
            return 217, "its user does not exist"
        except OSError as error:
            return 203, explain(error)
        return done.returncode, done.stdout.decode("utf-8", "replace")

    def version(self) -> list[int] | None:
        match = re.search(r"\bv?(\d+)\.(\d+)\.(\d+)", self.run("--version")[1])
        return list(map(int, match.groups())) if match else None


def test(name: str, command: Command, *, running: bool) -> tuple[ConfigTest, str]:
    """The evidence, which is `ok` or why the test was `skipped`, and what the program printed."""
    if name in KINDS and not KINDS[name].test_flags:  # beside its file, Traefik ignores `--version`, and starts
        return {"skipped": "it is not asked to test its settings"}, ""
    if name in KINDS and KINDS[name].test_creates_files and not running:
        return {"skipped": "its test would create its log and pid files"}, ""
    is_old = name in _TESTS_SINCE and tuple(command.version() or _TESTS_SINCE[name]) < _TESTS_SINCE[name]
    is_whole = name in _TESTS and not is_old
    given = command.argv[1:] if is_whole or name in _FLAGS_ONLY else []
    code, said = command.run(*given, *(_TESTS[name] if is_whole else ["--version"]))
    if code is None:
        return {"skipped": said}, ""
    if name == "keepalived" and is_whole and code in (4, 5, 6):
        # It says the same of what it refuses and of what it would run with.
        return {"ok": None, "complaints": [_quote(line) for line in said.splitlines() if line.strip()][:20]}, said
    if code and not (name == "kubelet" and _KUBELET_STOPPED.search(said)):
        return {"ok": False, "message": _complaint(name, said, code)}, said
    return ({"ok": True} if is_whole else {"skipped": "it has no test of its settings"}), said


def _quote(line: str) -> str:
    """A proxy or keepalived may quote a password."""
    return scrub_log(re.sub(r"[^ -~]", "?", re.sub(r"(?<!\w)'.*'", MASK, line)))[:200]


def _complaint(name: str, said: str, code: int) -> str:
    if code < 0:
        return f"it was ended by signal {-code}"
    lines = [line for line in said.replace("err=<\n", "err=").splitlines() if not line.startswith("Flag --")]
    line = next(filter(_COMPLAINT.search, lines), "".join(lines[:1])).strip() or f"it exited with {code}"
    if name in DAEMONS:
        return "it does not accept its command line" if line.startswith("Usage") else _quote(line)
    line = re.sub(r"^.*?\berr=\s*\"?|, path: &.*|\"$", "", line).replace('\\"', '"')
    return scrub_log(re.sub(r"[^ -~]", "?", line))[:300]
