"""What the healthy lab shows: its programs, with their files, flags and ports, and the objects in its API."""

from __future__ import annotations

import json
import re
import shlex
from dataclasses import dataclass, field
from pathlib import PurePath
from typing import Any

import yaml

from lab.cluster import FIRST
from lab.faults.journal import MANIFESTS
from lab.machines import Machine
from lab.shell import each
from lab.topology import ADDRESS, BALANCERS, CONTROL_PLANE, HOSTS, NODES, VIP, WORKER

LISTENERS = "ss -Hlntuwp"
_FIRST_EPHEMERAL_PORT = 32768
#: Scratch files, logs, the layers of images, and what only makes a container pass for a host.
_NOT_A_PROGRAMS_FILE = re.compile(r"^/(dev|proc|sys|run|var/run|var/log)/|\.tmp$|/snapshots/|/20-lab\.conf$")
#: What systemd and the kubelet set anew at every start.
_GENERATED = re.compile(
    r"INVOCATION_ID|JOURNAL_STREAM|NOTIFY_SOCKET|SYSTEMD_|MEMORY_|\w+_(DIRECTORY|PORT|SERVICE_HOST)"
)
_PATH = re.compile(r"(?<![\w.])/[\w./-]+")


@dataclass
class Program:
    """A process that listens on a host's network. With no unit and no manifest, it is a DaemonSet's."""

    host: str
    name: str
    #: Such as "tcp/6443" and "ip/112", on any address.
    ports: list[str]
    #: Those that other hosts can reach.
    public_ports: list[str]
    unit: str = ""
    #: The text of its static pod, and the URL at which the kubelet asks it for its health.
    manifest: str = ""
    health_url: str = ""
    #: Each long flag, and the file that spells it.
    flags: dict[str, str] = field(default_factory=dict)
    environment: dict[str, str] = field(default_factory=dict)
    #: Files that it reads when it starts, and files that it keeps open.
    files: list[str] = field(default_factory=list)
    open_files: list[str] = field(default_factory=list)

    @property
    def manifest_path(self) -> str:
        return f"{MANIFESTS}/{self.name}.yaml"


@dataclass
class Survey:
    programs: list[Program]
    #: Source, destination and port of the connections that were seen, and of the same ones among their peers.
    flows: list[list[str]]
    images: dict[str, list[str]]
    namespaces: list[str]
    #: The resources of which the cluster has objects.
    resources: list[str]
    #: Each binding, and each role that one names, as kubectl's arguments.
    rbac: list[str]

    @classmethod
    def load(cls, text: str) -> Survey:
        fields = json.loads(text)
        return cls(**fields | {"programs": [Program(**program) for program in fields["programs"]]})

    def on(self, host: str) -> list[Program]:
        return [program for program in self.programs if program.host == host]


def peers(host: str) -> tuple[str, ...]:
    """The hosts that do the same job, this one included."""
    return next(group for group in (CONTROL_PLANE, BALANCERS, (WORKER,)) if host in group)


def listeners(printed: str) -> list[tuple[int, str, bool]]:
    """From the output of LISTENERS: each socket's process, its port, and whether other hosts can reach it."""
    found = []
    for protocol, _, _, _, local, *rest in map(str.split, printed.splitlines()):
        address, _, number = local.rpartition(":")
        if int(number) < _FIRST_EPHEMERAL_PORT:
            port = f"{protocol if protocol in ('tcp', 'udp') else 'ip'}/{number}"
            public = not address.startswith(("127.", "[::1]"))
            found += [(int(pid), port, public) for pid in re.findall(r"pid=(\d+)", rest[-1])]
    return found


def take() -> Survey:
    programs = [program for found in each(map(Machine, HOSTS), _programs) for program in found]
    images = "ctr -n k8s.io images ls -q | grep -v sha256:"
    counted = re.findall(r'^apiserver_storage_objects\{resource="(.+)"\} [1-9]', _kubectl("get --raw /metrics"), re.M)
    return Survey(
        programs=programs,
        flows=_flows(programs),
        images={name: sorted(Machine(name).run(images).split()) for name in NODES},
        namespaces=sorted(_kubectl("get namespaces -o jsonpath={.items[*].metadata.name}").split()),
        resources=sorted(set(counted)),
        rbac=_rbac(),
    )


def _kubectl(arguments: str) -> str:
    return FIRST.run(f"kubectl {arguments}")


def _programs(machine: Machine) -> list[Program]:
    printed = machine.run(LISTENERS)
    sockets = listeners(printed)
    programs = {}
    for pid in sorted(set(map(int, re.findall(r"pid=(\d+)", printed)))):
        command = machine.read(f"/proc/{pid}/cmdline").rstrip("\0").split("\0")
        name = PurePath(command[0]).name
        if "sshd" in command[0]:  # without it there would be no audit to judge
            continue
        own = [(port, public) for owner, port, public in sockets if owner == pid]
        ports, public = sorted({port for port, _ in own}), sorted({port for port, public in own if public})
        programs[name] = _describe(Program(machine.name, name, ports, public), pid, command)
    return [programs[name] for name in sorted(programs)]


def _describe(program: Program, pid: int, command: list[str]) -> Program:
    machine = Machine(program.host)
    named = _PATH.findall(" ".join(command))
    if machine.succeeds(f"test -f {program.manifest_path}"):
        program.manifest = machine.read(program.manifest_path)
        program.health_url = _health_url(yaml.safe_load(program.manifest)["spec"]["containers"][0])
        definitions = [program.manifest_path]
    elif machine.succeeds(f"systemctl is-active {program.name}"):
        program.unit = f"{program.name}.service"
        shown = machine.run(f"systemctl show {program.unit} -p FragmentPath -p DropInPaths -p EnvironmentFiles")
        definitions = _existing(machine, _PATH.findall(shown))
        named += machine.run(f"echo /etc/{program.name}.conf /etc/{program.name}/*.{{conf,toml}}").split()
        if program.name == "containerd":  # it reads them unasked, and closes them again
            named += machine.run("echo /etc/cni/net.d/*").split()
    else:
        return program
    texts = {path: machine.read(path) for path in definitions}
    flags = [word for word in command if word.startswith("--")]
    program.flags = {flag: path for flag in flags for path, text in texts.items() if flag in text}
    variables = (entry.partition("=") for entry in machine.read(f"/proc/{pid}/environ").split("\0"))
    program.environment = {name: value for name, _, value in variables if name and not _GENERATED.match(name)}
    named = _existing(machine, named)
    settings = [path for path in named if path.endswith((".conf", ".yaml"))]
    named_there = [path for file in settings for path in _PATH.findall(machine.read(file))]
    program.files = _existing(machine, [*definitions, *named, *named_there])
    program.open_files = _existing(machine, machine.attempt(f"readlink /proc/{pid}/fd/*").stdout.split())
    return program


def _existing(machine: Machine, paths: list[str]) -> list[str]:
    wanted = sorted({path for path in paths if path.startswith("/") and not _NOT_A_PROGRAMS_FILE.search(path)})
    return machine.run(f'for path in {shlex.join(wanted)}; do [ ! -f "$path" ] || echo "$path"; done').split()


def _health_url(container: dict[str, Any]) -> str:
    probe = (container.get("readinessProbe") or container["startupProbe"])["httpGet"]
    numbers = {port.get("name"): port["containerPort"] for port in container.get("ports", [])}
    return f"{probe['scheme'].lower()}://{probe['host']}:{numbers.get(probe['port'], probe['port'])}{probe['path']}"


def _flows(programs: list[Program]) -> list[list[str]]:
    """A standby has no connections yet, so what one host does with another is taken for all their peers."""
    owners = {ADDRESS[name]: name for name in HOSTS} | {VIP: BALANCERS[0]}
    served = {(program.host, port) for program in programs for port in program.ports}
    flows: set[tuple[str, str, str]] = set()
    for host in HOSTS:
        for line in Machine(host).run("ss -Hnt4 state established").splitlines():
            address, _, number = line.split()[3].rpartition(":")
            target, port = host if address.startswith("127.") else owners.get(address, ""), f"tcp/{number}"
            if (target, port) not in served:
                continue
            if target == host:
                flows.update((peer, peer, port) for peer in peers(host))
            else:
                flows.update((one, other, port) for one in peers(host) for other in peers(target) if one != other)
    for host, port in served:
        if port.startswith("ip/"):  # VRRP has no connections
            flows.update((peer, host, port) for peer in peers(host) if peer != host)
    return sorted(map(list, flows))


def _rbac() -> list[str]:
    found = set()
    for binding in json.loads(_kubectl("get clusterrolebindings,rolebindings -A -o json"))["items"]:
        namespace = binding["metadata"].get("namespace")
        where, role = f" -n {namespace}" if namespace else "", binding["roleRef"]
        found.add(f"{binding['kind'].lower()} {binding['metadata']['name']}{where}")
        found.add(f"{role['kind'].lower()} {role['name']}{where if role['kind'] == 'Role' else ''}")
    return sorted(found)
