"""A fake host: its clock, its processes, and the programs that answer commands, requests and signals.

It is copied with pickle for each run of a sweep, so a program keeps no lambda. Its files are those of `root`.
"""

import json
import signal
import time

from plugins.module_utils._probes import wire

OWN, PEERS, VIP = "192.0.2.11", ("192.0.2.12", "192.0.2.13"), "192.0.2.10"


def answer(status, body=None, certificate=None):
    """Of a chain of certificates, only the first is presented."""
    certificate = certificate and "".join(certificate.partition("-----END CERTIFICATE-----\n")[:2])
    return wire.Reply(status, json.dumps(body).encode() if body else b"", certificate, connected=True)


class Program:
    """A fake of one program. It overrides what that program takes part in."""

    #: The names of the commands that it installs.
    commands = ()

    def __init__(self, machine):
        self.machine = machine
        machine.programs.append(self)

    def run(self, name, arguments, staged):
        """The exit code and the output of one of its commands. `staged` has the texts that lie over the real files."""
        raise NotImplementedError

    def execute(self, command, staged):
        """For a program to which it matters by which path it is called."""
        return self.run(command[0].rpartition("/")[2], list(command[1:]), staged)

    def serve(self, target, method, path, body):
        """The Reply to an HTTP request, or None if it does not listen there."""

    def ask_unix(self, path, line):
        """The answer on a unix socket, or None if it does not listen there."""

    def started(self, process):
        """A process, of any program, has started."""

    def signal(self, process, number):
        """A process, of any program, has got a signal other than SIGTERM and SIGKILL. A unit reloads with SIGHUP."""

    def tick(self):
        """Time has passed."""

    def state(self):
        """What has to be the same after a run that was repeated as after a clean one."""

    def withheld(self):
        """What it keeps from clients, such as a drained server. Only a journal entry or a failsafe allows that."""
        return []


class Machine:
    def __init__(self):
        #: Ahead of the real clock, so that the test's files are older than every process.
        self.booted, self.now = time.time() + 600, 1000.0
        self.programs, self.processes, self.addresses = [], [], [OWN]
        self.free_bytes, self._last_pid = 2**40, 100
        #: The command and the Isolation of each trial start.
        self.trials = []

    def __getitem__(self, kind):
        """Its program of that class."""
        return next(program for program in self.programs if isinstance(program, kind))

    def time(self):
        return self.booted + self.now

    def advance(self, seconds):
        self.now += seconds
        for program in self.programs:
            program.tick()

    def wait(self, seconds):
        for _ in range(seconds):
            self.advance(1)

    def spawn(self, component, argv, unit=None, contained=False):
        self._last_pid += 1
        process = {"component": component, "pid": self._last_pid, "argv": argv, "env": {}}
        process.update(started=self.time(), unit=unit, contained=contained)
        self.processes.append(process)
        for program in self.programs:
            program.started(process)
        return process

    def end(self, process):
        if process in self.processes:
            self.processes.remove(process)

    def running(self, component):
        """Its oldest process, if it has one."""
        return next((process for process in self.processes if process["component"] == component), None)

    def flag(self, component, name, default=None):
        """Of the running process."""
        words = self.running(component)["argv"]
        return next((word.partition("=")[2] for word in words if word.partition("=")[0] == f"--{name}"), default)

    def kill(self, pid, number):
        process = next((process for process in self.processes if process["pid"] == pid), None)
        if not process:
            raise ProcessLookupError(3, "No such process")
        if number in (signal.SIGTERM, signal.SIGKILL):
            self.end(process)
            return
        for program in self.programs:
            program.signal(process, number)

    def installer_of(self, name):
        return next((program for program in self.programs if name in program.commands), None)

    def run(self, command, staged=None):
        name = command[0].rpartition("/")[2]
        if not (program := self.installer_of(name)):
            raise FileNotFoundError(2, "No such file or directory", command[0])
        return program.execute(command, staged or {})

    def serve(self, target, method, path, body):
        for program in self.programs:
            if reply := program.serve(target, method, path, body):
                return reply
        return wire.Reply(error="refused", detail="connection refused")
