"""A bridge in a namespace of its own, with no way out, and a namespace per host."""

from __future__ import annotations

import ctypes
import os
from pathlib import Path

from lab.shell import LabError, run
from lab.topology import ADDRESS, GATEWAY, NAME, POD_SUBNET

BRIDGE = Path("/run/netns", NAME)
CLONE_NEWNET = 0x40000000


def namespace(host: str) -> Path:
    return Path("/run/netns", f"{NAME}-{host}")


def _ip(netns: Path, *commands: str) -> None:
    run("ip", "-n", netns.name, "-batch", "-", stdin="\n".join(commands) + "\n")


def _mac(address: str) -> str:
    """Left to the kernel, a host's changes when it boots and the bridge's with its ports, and ARP caches go stale."""
    return f"02:00:00:00:00:{int(address.rpartition('.')[2]):02x}"


def create() -> None:
    run("ip", "netns", "add", NAME)
    _ip(
        BRIDGE,
        "link set lo up",
        f"link add br0 up address {_mac(GATEWAY)} type bridge",
        f"addr add {GATEWAY}/24 dev br0",
    )


def attach(host: str) -> None:
    run("ip", "netns", "add", namespace(host).name)
    _ip(BRIDGE, f"link add {host} type veth peer name eth0 netns {namespace(host).name}")
    _ip(BRIDGE, f"link set {host} master br0 up")
    _ip(
        namespace(host),
        f"link set eth0 address {_mac(ADDRESS[host])}",
        f"addr add {ADDRESS[host]}/24 dev eth0",
        "link set eth0 up",
        "link set lo up",
        f"route add default via {GATEWAY}",
        *(f"route add {subnet} via {ADDRESS[node]}" for node, subnet in POD_SUBNET.items() if node != host),
    )
    if host in POD_SUBNET:  # from outside, since /proc/sys is read-only on the host
        run("nsenter", f"--net={namespace(host)}", "tee", "/proc/sys/net/ipv4/ip_forward", stdin="1")


def set_link(host: str, *, up: bool) -> None:
    """To the other hosts, a link that is down looks like a power cut: no FIN, no RST, no ARP reply."""
    _ip(BRIDGE, f"link set {host} {'up' if up else 'down'}")


def detach(host: str) -> None:
    if BRIDGE.exists():
        run("ip", "-n", NAME, "link", "del", host, check=False)
    if namespace(host).exists():
        run("ip", "netns", "del", namespace(host).name)


def destroy() -> None:
    if BRIDGE.exists():
        run("ip", "netns", "del", NAME)


def enter() -> None:
    """Move the calling thread onto the bridge, so that its sockets cannot leave the lab."""
    with BRIDGE.open() as handle:
        if ctypes.CDLL(None, use_errno=True).setns(handle.fileno(), CLONE_NEWNET):
            raise LabError(f"cannot enter {BRIDGE}: {os.strerror(ctypes.get_errno())}")
