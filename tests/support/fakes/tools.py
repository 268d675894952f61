"""Fakes of a host's smaller programs: the firewall, the container runtime, openssl, dnsmasq and a drill's witness."""

import json
import os
import re
import struct
from itertools import pairwise

from . import root
from .apiserver import SYSTEM, ApiServer
from .machine import Program
from .systemd import Systemd


class Firewall(Program):
    def __init__(self, machine, commands=("nft",)):
        super().__init__(machine)
        self.commands, self.rules = commands, []

    def run(self, name, arguments, staged):
        if name == "nft" and arguments[0] == "delete":
            self.rules = [rule for rule in self.rules if not rule.startswith(f"table inet {arguments[-1]} ")]
        elif name == "nft":
            self.rules.append(arguments[0])
        elif arguments[1] == "-I":
            self.rules.append(" ".join([name, *arguments[2:]]))
        elif (rule := " ".join([name, *arguments[2:]])) in self.rules:
            self.rules.remove(rule)
        return 0, ""

    def state(self):
        return self.rules

    def withheld(self):
        return self.rules


class Containerd(Program):
    commands = ("ctr",)

    def __init__(self, machine):
        super().__init__(machine)
        self.images, self.mounted = set(), None

    def run(self, name, arguments, staged):
        verb, rest = arguments[3], arguments[4:]
        if verb == "pull":
            self.images.add(rest[0])
        if verb in ("mount", "unmount"):
            self.mounted = rest[0] if verb == "mount" else None
        return 0, "\n".join(self.images)

    def state(self):
        return self.images, self.mounted


class Openssl(Program):
    """It does no cryptography. tests/unit/host/test_issuing.py runs the real one."""

    commands = ("openssl",)

    def __init__(self, machine, new_key):
        super().__init__(machine)
        self.new_key, self.expired = new_key, []

    def run(self, name, arguments, staged):
        after = dict(pairwise(arguments))
        if arguments[0] == "cms":
            text = root.read(after["-in"])
            root.write(after["-out"], text.encode().hex() if "-encrypt" in arguments else bytes.fromhex(text))
        if "-x509toreq" in arguments:
            root.write(after["-out"], f"a request like {root.read(after['-in'])[:20]}")
            return 0, ""
        if arguments[0] == "req":
            root.write(
                after["-out"], f"a request of {after['-subj']} with {len(root.read(after['-key']))} bytes of key"
            )
        if arguments[0] == "ca":
            root.write(after["-out"], f"a certificate for {root.read(after['-in'])}")
        if arguments[0] == "x509":
            return int(staged[after["-in"]] in self.expired), ""
        return 0, self.new_key if arguments[0] == "genpkey" else ""


class Dnsmasq(Program):
    commands = ("dnsmasq",)
    CONFIG = "/etc/dnsmasq.conf"

    def __init__(self, machine):
        super().__init__(machine)
        self.names = []
        root.write(self.CONFIG, "host-record=api.example.test,192.0.2.10\n")
        machine[Systemd].add("dnsmasq", ["/usr/sbin/dnsmasq"])

    def run(self, name, arguments, staged):
        return 0, "syntax check OK"

    def started(self, process):
        if process["component"] == "dnsmasq":
            self.names = re.findall(r"host-record=([^,]+)", root.read(self.CONFIG))

    def resolve(self, query):
        name = re.sub(rb"[\x00-\x1f]", b".", query[13:-5]).decode()
        return struct.pack("!6H", 1, 0x8000, 1, int(name in self.names), 0, 0)

    def state(self):
        return self.names


class Witness(Program):
    """What stands for the process that sends a drill's traffic: one read at each tick, until it is told to stop."""

    error = ""

    def __init__(self, machine, path):
        super().__init__(machine)
        self.path = path
        root.write(path, "")

    def tick(self):
        if os.path.exists("/run/quorate/drill-stop"):
            self.machine[ApiServer].objects.pop(f"{SYSTEM}/configmaps/quorate-drill", None)
            self.machine.programs = [program for program in self.machine.programs if program is not self]
            return
        with open(self.path, "a", encoding="utf-8") as file:
            file.write(json.dumps(["read", self.machine.time(), 0.01, self.error, 0]) + "\n")
