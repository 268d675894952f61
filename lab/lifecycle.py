"""Bringing the whole lab up, back to its first state, and down."""

from __future__ import annotations

import json
import os
import shlex

from lab import cgroups, cluster, disks, network, packages, prerequisites, rootfs
from lab.disks import MEMORY, SAVED
from lab.machines import ROOT, SSH_KEY, Machine
from lab.shell import each, run, say
from lab.topology import (
    ADDRESS,
    BALANCERS,
    CONTROL_PLANE,
    HOSTS,
    INVENTORY,
    MANAGEMENT,
    NAME,
    ON_OLDEST_PYTHON,
    SHAPE,
    STATE,
    WORKER,
)

ACTIVE_FAULTS = STATE / "faults"
SSH_SOCKETS = STATE / "ssh"


def is_up() -> bool:
    return SAVED.exists() and all(machine.running or machine.power_is_cut for machine in map(Machine, HOSTS))


def build() -> None:
    prerequisites.ensure()
    os.umask(0o022)  # the files made from here on become the hosts' own
    rootfs.build()
    if SHAPE == "ipv6":
        packages.unpacked("forky", "containerd")


def up() -> None:
    """Start a healthy lab. One that is already up is left as it is."""
    prerequisites.ensure()
    if is_up():
        return
    down()
    build()
    STATE.mkdir(mode=0o700)
    ROOT.symlink_to(rootfs.path())
    SSH_SOCKETS.mkdir()
    MEMORY.mkdir()
    run("mount", "-t", "tmpfs", "-o", "size=6g", NAME, MEMORY)
    run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", "lab", "-f", SSH_KEY)
    INVENTORY.write_text(json.dumps(_inventory(), indent=2) + "\n")
    say(f"booting {', '.join(HOSTS)}")
    network.create()
    each(map(Machine, HOSTS), Machine.boot)
    cluster.create()
    cluster.wait_healthy()
    with cgroups.frozen():
        disks.save()
    cluster.wait_healthy()


def reset() -> None:
    """Boot again from the disks as they were when the cluster was new."""
    each(map(Machine, ADDRESS), Machine.halt)
    close_ssh_connections()
    run("rm", "-rf", "--one-file-system", ACTIVE_FAULTS)
    disks.restore()
    each(map(Machine, HOSTS), Machine.boot)
    cluster.wait_healthy()


def discard(machine: Machine) -> None:
    """Stop one machine and forget what was on it."""
    machine.halt()
    disks.erase(machine.name)


def down() -> None:
    prerequisites.require_root()
    close_ssh_connections()
    cgroups.destroy()
    if STATE.exists() or network.BRIDGE.exists():
        each(map(Machine, ADDRESS), Machine.halt)
        network.destroy()
        if os.path.ismount(MEMORY):
            run("umount", MEMORY)
        run("rm", "-rf", "--one-file-system", STATE)


def close_ssh_connections() -> None:
    for socket in SSH_SOCKETS.glob("*"):
        run("ssh", "-O", "exit", "-S", socket, "lab", check=False)


def host_variables(name: str) -> dict[str, str]:
    """In the shape `names`, the inventory has no address. Only SSH knows where a name leads."""
    if MANAGEMENT:
        return {f"ansible_{tool}_extra_args": f"-o HostName={MANAGEMENT[name]}" for tool in ("ssh", "sftp", "scp")}
    return {"ansible_host": ADDRESS[name]}


def _inventory() -> dict[str, object]:
    """SSH reaches the sealed bridge through a relay, so Ansible itself runs anywhere."""
    relay = f"nsenter --net={network.BRIDGE} {ROOT}/usr/bin/busybox nc %h %p"
    options = [f"ProxyCommand={relay}", "StrictHostKeyChecking=no", "UserKnownHostsFile=/dev/null", "LogLevel=ERROR"]

    def group(*names: str) -> dict[str, object]:
        hosts = {name: host_variables(name) for name in names}
        for name in set(names) & set(ON_OLDEST_PYTHON):
            hosts[name]["ansible_python_interpreter"] = "/opt/oldest-python/bin/python3"
        return {"hosts": hosts}

    return {
        "all": {
            "children": {"control": group(*CONTROL_PLANE), "balancers": group(*BALANCERS), "workers": group(WORKER)},
            "vars": {
                "ansible_user": "root",
                "ansible_python_interpreter": "/usr/bin/python3",
                "ansible_pipelining": True,
                "ansible_ssh_private_key_file": str(SSH_KEY),
                "ansible_control_path_dir": str(SSH_SOCKETS),
                "ansible_ssh_common_args": shlex.join(word for option in options for word in ("-o", option)),
            },
        }
    }
