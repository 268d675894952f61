"""A System that acts on a fake Machine. It lists its calls, and can make one of them go wrong."""

import copy
import errno
import glob
import json
import os
import re
import subprocess
import sys
from collections import Counter
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

from plugins.module_utils._formats.addresses import Target
from plugins.module_utils._probes import discovery, processes, wire
from plugins.module_utils._probes.session import ProbeError, Session
from plugins.module_utils._system.base import BaseSystem
from plugins.module_utils._system.isolation import Trial
from plugins.module_utils._system.system import System

from . import root
from .kubelet import Kubelet
from .tools import Dnsmasq, Witness

#: The call does nothing and gives an error; takes effect and gives an error; or takes effect, and is the last.
FAILS, LOST, KILLED = "fails", "lost", "killed"

_ONLY_READS = re.compile(
    r"systemctl show|images (list|--output)|snapshot (status|restore --help)|openssl (version|x509 -noout)|--write-out"
    r"|^GET |dryRun=|/maintenance/(status|snapshot)|/member/list|/kv/range|accessreviews|^unix \S+ show "
    r"|kube\w+ (version|--version|config )|--dry-run|--simulate|madison|showhold|versionlock list|--listfiles|--query"
)
_RANDOM = re.compile(r"\.quorate-[0-9a-f]{12}|(?<=canary%3D)[0-9a-f]{8}")
#: A sleep may always take longer than was asked. That keeps the loops short that look ten times a second.
_SHORTEST_SLEEP = 0.5
_FILES = BaseSystem()
#: What discovery made of each set of files and command lines. Parsing the manifests would take most of a sweep's time.
_discovered = {}


class Killed(BaseException):
    """The process is dead. Every later call raises this too, so that no `finally` has any effect."""


class Call(NamedTuple):
    label: str
    #: How many calls with this label came before.
    number: int
    changes: bool
    #: The lines of the collection that led to it. The repeats of a polling loop have the same ones.
    place: tuple


class Fault(NamedTuple):
    kind: str
    label: str
    number: int = 0


def _raise(error):
    raise error


def _io_error():
    raise OSError(errno.EIO, "Input/output error")


def _place():
    frame, lines = sys._getframe(), []
    while frame := frame.f_back:
        if "/plugins/" in frame.f_code.co_filename:
            lines.append((frame.f_code.co_filename, frame.f_lineno))
    return tuple(lines)


@dataclass
class _Client(wire.Client):
    system: object = None

    def _exchange(self, method, path, body, headers):
        def send():
            return self.system.machine.serve(self.target, method, path, body and json.loads(body))

        silence = partial(wire.Reply, error="timeout", detail=f"no answer within {self.timeout:g} s")
        return self.system.call(f"{method} {self.target.host}:{self.target.port}{path}", send, silence)

    def lines(self, path, method="POST"):
        reply = self._exchange(method, path, None, {})
        if not reply.ok:
            raise OSError(0, f"the answer to {path} was cut off")
        yield from reply.body.splitlines()


class _Session(Session):
    def each(self, keys, call, rules):
        """One after the other, so that every run makes its calls in the same order."""
        return {key: value for key in dict.fromkeys(keys) if (value := call(key)) is not None}


class FakeSystem(System):
    def __init__(self, machine, fault=None):
        self.machine, self.fault, self.calls = machine, fault, []
        self.has_faulted = self._is_dead = False
        #: The work that would go on in a process of its own.
        self.detached = None
        self._counts, self._repeated = Counter(), []

    def call(self, label, act, fail=_io_error, changes=None):
        """Make a call that can go wrong. `fail` gives or raises what the caller then gets."""
        self._require_alive()
        label = _RANDOM.sub(".quorate-X", label)
        number = self._counts[label]
        self._counts[label] += 1
        if not self.fault:
            changes = not _ONLY_READS.search(label) if changes is None else changes
            self.calls.append(Call(label, number, changes, _place()))
        if not self.fault or self.fault[1:] != (label, number):
            return act()
        self.has_faulted = True
        if self.fault.kind != FAILS:
            act()
        self._is_dead = self.fault.kind == KILLED
        self._require_alive()
        return fail()

    def _require_alive(self):
        if self._is_dead:
            raise Killed

    # The clock

    def time(self):
        return self.machine.time()

    def monotonic(self):
        return self.machine.now

    def sleep(self, seconds):
        self._require_alive()
        self.machine.advance(max(seconds, _SHORTEST_SLEEP))
        for work in self._repeated:
            work()

    @contextmanager
    def repeating(self, seconds, work):
        self._repeated.append(work)
        try:
            yield
        finally:
            self._repeated.remove(work)

    # Files are the real code's, in the temporary root.

    def _change(self, name, path, *arguments, fail=_io_error):
        self.call(f"{name} {path}", partial(getattr(_FILES, name), path, *arguments), fail, changes=True)

    def create_file(self, path, pieces, like=None):
        self._change("create_file", path, pieces, like)

    def replace_file(self, path, data, like=None):
        self._change("replace_file", path, data, like)
        os.utime(path, (self.time(), self.time()))

    def overwrite_file(self, path, data):
        self._change("overwrite_file", path, data)

    def remove(self, path):
        if os.path.lexists(path):
            self._change("remove", path)

    def make_folder(self, path, mode):
        if not os.path.isdir(path):
            self._change("make_folder", path, mode)

    def remove_empty_folder(self, path):
        self._require_alive()
        _FILES.remove_empty_folder(path)

    def remove_tree(self, path):
        if os.path.lexists(path):
            self._change("remove_tree", path, fail=lambda: None)

    def rename(self, source, destination):
        self._change("rename", source, destination)

    def move(self, source, destination):
        self._change("move", source, destination)

    def symlink(self, target, path):
        self._change("symlink", target, path)

    def chown(self, path, user, group):
        self.call("chown", partial(_FILES.chown, path, user, group), changes=True)

    def chmod(self, path, mode):
        self._change("chmod", path, mode)

    def sync(self):
        self._require_alive()

    def lock(self, path, *, shared=False):
        return self.call(f"lock {path}", partial(_FILES.lock, path, shared=shared), changes=False)

    def is_locked(self, path):
        witnesses = (program for program in self.machine.programs if isinstance(program, Witness))
        return any(witness.path == path for witness in witnesses) or _FILES.is_locked(path)

    def free_bytes(self, path):
        return self.machine.free_bytes if os.path.exists(path) else None

    # Commands

    def which(self, name, path=""):
        name = os.path.basename(name)
        if name not in ("sleep", "touch") and not self.machine.installer_of(name):
            return None
        return f"{path if path and ':' not in path else '/usr/bin'}/{name}"

    def run(self, seconds, name, *arguments):
        def act():
            code, said = self.machine.run([name, *arguments])
            return {"error": said or f"{name} failed"} if code else {"output": said}

        if not self.machine.installer_of(name.rpartition("/")[2]):
            return {}
        return self.call(" ".join([name, *arguments]), act, lambda: {"error": f"{name} does not answer"})

    def execute(self, command, seconds, env, sandbox=None):
        def act():
            code, said = self.machine.run(command, sandbox and sandbox.staged)
            return subprocess.CompletedProcess(command, code, said, said)

        def fail():
            if self.fault.kind == LOST:
                raise subprocess.TimeoutExpired(command, seconds)
            return subprocess.CompletedProcess(command, 1, "", "Error: it has failed")

        is_test = sandbox and command[0] != "openssl"
        return self.call(" ".join(command), act, fail, changes=False if is_test else None)

    def start_isolated(self, command, env, view, seconds):
        def act():
            self.machine.trials.append((command, view))
            for flag, _, path in (word.partition("=") for word in command):
                if flag.endswith("-file") and path not in view.staged and not path.startswith(tuple(view.mounts)):
                    return Trial(True, f"Error: open {path}: no such file or directory\n")
            code, said = self.machine.run(command)
            return Trial(bool(code), f"{said}\n")

        return self.call(f"trial {' '.join(command)}", act, changes=False)

    # Processes

    def discover(self, timeout):
        late = ProbeError("reading the host's files did not end in time")
        return self.call("discover", partial(self._discover, timeout), partial(_raise, late), changes=False)

    def _discover(self, timeout):
        if "programs" not in root.memo:
            patterns = ("/etc/kubernetes/manifests/*", "/etc/systemd/system/*.service", "/etc/systemd/system/*/*")
            paths = sorted(path for pattern in patterns for path in glob.glob(pattern))
            root.memo["programs"] = tuple((path, root.read(path)) for path in paths)
        running, session = self.processes(), self.session(timeout)
        key = (root.memo["programs"], tuple((*one["argv"], one["unit"], one["contained"]) for one in running))
        if key not in _discovered:
            _discovered[key] = discovery.discover(session, scan=self.processes)
        files = copy.copy(_discovered[key].files)
        files.records, files._session = dict(files.records), session
        main = [process for process in running if process["component"] not in processes.SUPPORTING]
        return replace(_discovered[key], session=session, files=files, processes=main)

    def processes(self):
        self._require_alive()
        return list(self.machine.processes)

    def kill(self, pid, number):
        self.call(f"kill -{number} {pid}", partial(self.machine.kill, pid, number), changes=True)

    def executable(self, pid):
        name = next((one["component"] for one in self.machine.processes if one["pid"] == pid), None)
        gone = partial(_raise, FileNotFoundError(errno.ENOENT, "No such file or directory", f"/proc/{pid}/exe"))
        return self.call(f"executable {pid}", (lambda: f"/usr/local/bin/{name}") if name else gone, gone, changes=False)

    def container_root(self, pid):
        is_contained = any(one["pid"] == pid and one["contained"] for one in self.machine.processes)
        return f"/run/containerd/{pid}/rootfs" if is_contained else None

    def mount_namespace(self, pid):
        return f"mnt:[{next((one['component'] for one in self.machine.processes if one['pid'] == pid), pid)}]"

    def mounters(self, path):
        kubelets = (program for program in self.machine.programs if isinstance(program, Kubelet))
        return {f"mnt:[{pod.process['pid']}]" for one in kubelets for pod in one.pods_that_mount(path)}

    def last_words(self, host):
        return {name: "it has ended" for name in host.configured if not host.processes_of(name)}

    def detach(self, path, work):
        self.detached = work
        self.call(f"detach {path}", partial(Witness, self.machine, path), changes=True)

    # The network

    def own_addresses(self):
        return sorted(self.machine.addresses)

    def session(self, timeout):
        session = _Session(timeout)
        session.client = partial(_Client, system=self)
        return session

    def client(self, target, timeout, tls, server_name=None):
        return _Client(target, timeout, tls, server_name, system=self)

    def accepts(self, address, port, timeout):
        return self.client(Target(address, port), timeout, None).get("/livez/ping").connected

    def ask_unix(self, path, line, timeout):
        def act():
            for program in self.machine.programs:
                if (said := program.ask_unix(re.sub(r"^/proc/\d+/root", "", path), line)) is not None:
                    return said
            raise ConnectionRefusedError(errno.ECONNREFUSED, "Connection refused")

        return self.call(f"unix {path} {line}", act, partial(_raise, TimeoutError("timed out")))

    def ask_dns(self, server, query, timeout):
        act = partial(self.machine[Dnsmasq].resolve, query)
        return self.call(f"dns {server} {query!r}", act, partial(_raise, TimeoutError("timed out")), changes=False)
