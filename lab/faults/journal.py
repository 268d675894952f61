"""Making changes in such a way that they can be undone, even by another process."""

from __future__ import annotations

import json
import shlex
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

from lab import cluster, lifecycle, network
from lab.machines import Machine
from lab.shell import LabError, each

MANIFESTS = "/etc/kubernetes/manifests"
PKI = "/etc/kubernetes/pki"

F = TypeVar("F", bound=Callable[..., None])
FAULTS: dict[str, Callable[..., None]] = {}


def fault(function: F) -> F:
    """Register a fault under the function's name. Its docstring is its description."""
    FAULTS[function.__name__.replace("_", "-")] = function
    return function


def replacing(component: str, change: str) -> str:
    """A script that makes a change and returns once the component's old process has gone."""
    return (
        f"old=$(pgrep -x {component[:15]} || true); {change}; "
        "for pid in $old; do timeout 2 tail --pid=$pid -s 0.1 -f /dev/null || kill -9 $pid || true; done"
    )


class Journal:
    """Each step's undoing is written down before the step is taken."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._steps: list[list[str]] = []
        self._note()

    def _note(self, *step: str) -> None:
        self._steps += [list(step)] if step else []
        self._path.write_text(json.dumps(self._steps))

    def needs_reset(self) -> None:
        """For damage that only the saved disks can undo."""
        self._note("reset")

    def cut_power(self, host: str) -> None:
        self._note("boot", host)
        Machine(host).cut_power()

    def cut_link(self, host: str) -> None:
        self._note("link", host)
        network.set_link(host, up=False)

    def run(self, host: str, script: str, *, undo: str) -> str:
        self._note("run", host, undo, Machine(host).boot_id)
        return Machine(host).run(script)

    def keep(self, host: str, path: str, then: Callable[[str], str] = str) -> None:
        """Have a file put back as it is now, or removed if it is not there. `then` wraps the script that does so."""
        copy, target = f"/root/.undo-{uuid.uuid4().hex}", shlex.quote(path)
        Machine(host).run(f"[ ! -e {target} ] || cp -a {target} {copy}")
        self._note("run", host, then(f"if [ -e {copy} ]; then mv {copy} {target}; else rm -f {target}; fi"))

    def write(self, host: str, path: str, text: str, *, then: str = "true") -> None:
        self.keep(host, path, lambda restore: f"{restore}; {then}")
        Machine(host).write(path, text)
        Machine(host).run(then)

    def edit(self, host: str, path: str, *pairs: tuple[str, str], then: str = "true") -> None:
        self.write(host, path, _replaced(host, path, pairs), then=then)

    def edit_manifest(self, host: str, component: str, *pairs: tuple[str, str]) -> None:
        path = f"{MANIFESTS}/{component}.yaml"
        text = _replaced(host, path, pairs)
        self.keep(host, path, lambda restore: replacing(component, restore))
        Machine(host).run(replacing(component, f"cat >/root/manifest; mv /root/manifest {path}"), stdin=text)

    def add_flags(self, host: str, component: str, *flags: str) -> None:
        line = f"    - {component}\n"
        self.edit_manifest(host, component, (line, line + "".join(f"    - {flag}\n" for flag in flags)))

    def remove_manifest(self, host: str, component: str) -> None:
        # The kubelet starts a static pod at once if its API server refuses connections, and late if that hangs.
        self.keep(host, f"{MANIFESTS}/{component}.yaml", lambda restore: f"pkill -9 kube-apiserver || true; {restore}")
        Machine(host).run(replacing(component, f"rm {MANIFESTS}/{component}.yaml"))


def _replaced(host: str, path: str, pairs: tuple[tuple[str, str], ...]) -> str:
    text = Machine(host).read(path)
    for old, new in pairs:
        if old not in text:
            raise LabError(f"{host}:{path} does not hold {old!r}; is another fault in the way?")
        text = text.replace(old, new)
    return text


def _journals() -> list[Path]:
    return sorted(lifecycle.ACTIVE_FAULTS.glob("*"))


def active() -> list[str]:
    return [path.name.partition(" ")[2] for path in _journals()]


def inject(spec: str) -> None:
    """`spec` is a fault's name, or NAME:HOST for one that takes a host."""
    name, _, host = spec.partition(":")
    if name not in FAULTS:
        raise LabError(f"there is no fault {name!r}; `python -m lab faults` lists them")
    if not lifecycle.is_up():
        raise LabError("the lab is not running; start it with `make lab-up`")
    FAULTS[name](begin(spec), *filter(None, [host]))


def begin(name: str) -> Journal:
    lifecycle.ACTIVE_FAULTS.mkdir(exist_ok=True)
    return Journal(lifecycle.ACTIVE_FAULTS / f"{len(_journals()):03} {name}")


def undo(keep: int = 0) -> None:
    """Undo the faults, the newest first, except the oldest `keep`. With none left, wait for a healthy cluster."""
    if any(["reset"] in json.loads(path.read_text()) for path in _journals()[keep:]):
        lifecycle.reset()
        return
    revert(keep)
    if not keep:
        cluster.wait_healthy()


def revert(keep: int = 0) -> None:
    """Take the steps back, without a reset and without waiting for the cluster."""
    journals = {path: json.loads(path.read_text()) for path in _journals()[keep:]}
    # All at once: an etcd member that came back alone would wait for the others.
    off = {step[1] for steps in journals.values() for step in steps if step[0] == "boot"}
    each([machine for machine in map(Machine, off) if not machine.running], Machine.boot)
    for path, steps in reversed(journals.items()):
        for kind, host, *details in reversed(steps):
            if kind == "run":
                _run_undo(Machine(host), *details)
            else:
                network.set_link(host, up=True)
                lifecycle.close_ssh_connections()
        path.unlink()


def _run_undo(machine: Machine, script: str, boot_id: str = "") -> None:
    """A reboot has already undone what was not on disk, such as a firewall rule, so then the script may fail."""
    if boot_id and boot_id != machine.boot_id:
        machine.attempt(script)
    else:
        machine.run(script)


@contextmanager
def injected(*specs: str) -> Iterator[None]:
    before = len(_journals())
    try:
        for spec in specs:
            inject(spec)
        yield
    finally:
        undo(keep=before)
