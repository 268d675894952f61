"""A bridge in a namespace of its own, with no way out, and a namespace per host."""

from __future__ import annotations

import ctypes
import os
from pathlib import Path

from lab.shell import LabError, run
from lab.topology import (
    ADDRESS,
    GATEWAY,
    MANAGEMENT,
    MANAGEMENT_GATEWAY,
    NAME,
    NUMBER,
    POD_SUBNET,
    PREFIX_LENGTH,
    SHAPE,
)

BRIDGE = Path("/run/netns", NAME)
CLONE_NEWNET = 0x40000000


def namespace(host: str) -> Path:
    return Path("/run/netns", f"{NAME}-{host}")


def _ip(netns: Path, *commands: str) -> None:
    run("ip", "-n", netns.name, "-batch", "-", stdin="\n".join(commands) + "\n")


def _mac(number: int, network: int = 0) -> str:
    """Left to the kernel, a host's changes when it boots and the bridge's with its ports, and ARP caches go stale."""
    return f"02:00:00:00:{network:02x}:{number:02x}"


def _address(address: str, device: str) -> str:
    """Without the wait for duplicates, in which an IPv6 address cannot be bound."""
    return f"addr add {address}/{PREFIX_LENGTH} dev {device}{' nodad' if ':' in address else ''}"


def create() -> None:
    run("ip", "netns", "add", NAME)
    _ip(BRIDGE, "link set lo up", f"link add br0 up address {_mac(1)} type bridge", _address(GATEWAY, "br0"))
    if MANAGEMENT:
        _ip(BRIDGE, f"link add br1 up address {_mac(1, 1)} type bridge", _address(MANAGEMENT_GATEWAY, "br1"))


def _ports(host: str) -> list[str]:
    """The bridges' ends of its links."""
    return [host, f"{host}-mgmt"] if MANAGEMENT else [host]


def attach(host: str) -> None:
    run("ip", "netns", "add", namespace(host).name)
    for index, (port, address) in enumerate(zip(_ports(host), (ADDRESS[host], MANAGEMENT.get(host, "")))):
        _ip(BRIDGE, f"link add {port} type veth peer name eth{index} netns {namespace(host).name}")
        _ip(BRIDGE, f"link set {port} master br{index} up")
        device = f"eth{index}"
        _ip(namespace(host), f"link set {device} address {_mac(NUMBER[host], index)} up", _address(address, device))
    _ip(
        namespace(host),
        "link set lo up",
        f"route add default via {MANAGEMENT_GATEWAY if MANAGEMENT else GATEWAY}",
        *(f"route add {subnet} via {ADDRESS[node]}" for node, subnet in POD_SUBNET.items() if node != host),
    )
    if host in POD_SUBNET:
        set_forwarding(host, on=True)


def set_forwarding(host: str, *, on: bool) -> None:
    """From outside, since /proc/sys is read-only on the host."""
    settings = ["ipv4/ip_forward", *(f"ipv6/conf/{name}/forwarding" for name in ("all", "default") if SHAPE == "ipv6")]
    paths = [f"/proc/sys/net/{setting}" for setting in settings]
    run("nsenter", f"--net={namespace(host)}", "tee", *paths, stdin=str(int(on)))


def set_link(host: str, *, up: bool) -> None:
    """To the other hosts, a link that is down looks like a power cut: no FIN, no RST, no ARP reply."""
    _ip(BRIDGE, *(f"link set {port} {'up' if up else 'down'}" for port in _ports(host)))


def detach(host: str) -> None:
    for port in _ports(host) if BRIDGE.exists() else []:
        run("ip", "-n", NAME, "link", "del", port, check=False)
    if namespace(host).exists():
        run("ip", "netns", "del", namespace(host).name)


def destroy() -> None:
    if BRIDGE.exists():
        run("ip", "netns", "del", NAME)


def enter(netns: Path = BRIDGE) -> None:
    """Move the calling thread onto the bridge or into a pod, so that its sockets cannot leave the lab."""
    with netns.open() as handle:
        if ctypes.CDLL(None, use_errno=True).setns(handle.fileno(), CLONE_NEWNET):
            raise LabError(f"cannot enter {netns}: {os.strerror(ctypes.get_errno())}")
