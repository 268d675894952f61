"""Everyday changes that harm nothing, and so have to pass."""

from __future__ import annotations

from dataclasses import replace
from random import Random

from lab.campaign import host_faults, network_faults, object_faults
from lab.campaign.fault import Fault, Step
from lab.campaign.survey import Survey
from lab.faults.journal import MANIFESTS
from lab.topology import HOSTS, NODES


def draw(survey: Survey, random: Random) -> Fault:
    changes = [_comment, _backup, _restart, _variable, _closed_port, _optional_mount, _image_tag, _reader, _label]
    fault = random.choice(changes)(survey, random)
    return replace(fault, harmless=True, hosts=[fault.steps[0].host])


def _on_disk(host: str, script: str, undo: str) -> Step:
    return Step(host, f"{script}; systemctl daemon-reload", f"{undo}; systemctl daemon-reload")


def _comment(survey: Survey, random: Random) -> Fault:
    ends = (".conf", ".cfg", ".yaml", ".toml", ".service", ".env")
    host, path = random.choice([(p.host, path) for p in survey.programs for path in p.files if path.endswith(ends)])
    step = _on_disk(host, f"printf '\\n# reviewed\\n' >>{path}", f"truncate -s -12 {path}")
    return Fault(f"{path} on {host} gets a comment", [step], in_force=False)


def _backup(survey: Survey, random: Random) -> Fault:
    """Not of a manifest: the kubelet would run the copy."""
    host, path = random.choice([(p.host, path) for p in survey.programs for path in p.files if MANIFESTS not in path])
    step = Step(host, f"cp -a {path} {path}.bak", f"rm {path}.bak")
    return Fault(f"{path} on {host} gets a copy beside it", [step], in_force=False)


def _restart(survey: Survey, random: Random) -> Fault:
    program = host_faults.pick([program for program in survey.programs if program.unit], random)
    return Fault(f"{program.unit} on {program.host} is restarted", [Step(program.host, host_faults.restart(program))])


def _variable(survey: Survey, random: Random) -> Fault:
    program = host_faults.pick([program for program in survey.programs if program.unit], random)
    step = host_faults.set_variable(program, "TZ", "UTC", restarted=True)
    return Fault(f"{program.name} on {program.host} is restarted with TZ=UTC", [step])


def _closed_port(survey: Survey, random: Random) -> Fault:
    host, used = random.choice(HOSTS), {port for program in survey.programs for port in program.ports}
    port = random.choice([port for port in range(1024, 8000) if f"tcp/{port}" not in used])
    step = network_faults.firewall(host, f"tcp dport {port} drop")
    return Fault(f"{host} drops tcp/{port}, which nothing uses", [step], in_force=False)


def _optional_mount(_: Survey, random: Random) -> Fault:
    host, line = random.choice(HOSTS), "/dev/disk/by-label/archive /mnt/archive ext4 defaults,nofail 0 2"
    step = _on_disk(host, f"echo '{line}' >>/etc/fstab", "sed -i /archive/d /etc/fstab")
    return Fault(f"fstab on {host} gets a missing device with nofail", [step], in_force=False)


def _image_tag(survey: Survey, random: Random) -> Fault:
    host = random.choice(NODES)
    name = random.choice(survey.images[host])
    step = Step(host, f"ctr -n k8s.io images tag {name} {name}-kept", f"ctr -n k8s.io images rm {name}-kept")
    return Fault(f"{name} on {host} gets a second tag", [step], in_force=False)


def _reader(survey: Survey, random: Random) -> Fault:
    where = f"-n {random.choice(survey.namespaces)}"
    step = object_faults.kubectl(
        f"{where} create rolebinding site --clusterrole view --group support", f"{where} delete rolebinding site"
    )
    return Fault(f"a group may view {where[3:]}", [step], in_force=False)


def _label(_: Survey, random: Random) -> Fault:
    node = random.choice(NODES)
    step = object_faults.kubectl(f"label node {node} rack=7", f"label node {node} rack-")
    return Fault(f"the Node {node} gets a label", [step], in_force=False)
