"""Which hosts need a second call, and what each is asked.

Every worker decides that for its own host. So that none has to read the whole cluster's evidence, the few hosts that
others need to know of leave a short note.

A client of a VIP tries the carriers that have left their notes by the end of its first call. That is often all of them.
The task for second calls then has nothing to do, and starts no worker for each host.
"""

from __future__ import annotations

from ipaddress import ip_address
from typing import TYPE_CHECKING, TypedDict

from ...module_utils._formats import surveying
from ...module_utils._formats.addresses import Target, is_ip, parse_target

if TYPE_CHECKING:
    from ...module_utils._records.snapshot import HostEvidence

_FAILED = "the second call failed: "


class Surveys(TypedDict):
    """Of a host that can ask whether the cluster works: whether it `did`, and whether it can use the endpoint."""

    did: bool
    through_endpoint: bool


class Note(TypedDict, total=False):
    """What the other hosts' workers need to know of a host."""

    #: By VIP that it may hold, its own address on that network.
    vips: dict[str, str | None]
    surveys: Surveys


def nearest(addresses: list[str], vip: str) -> str | None:
    """Of a host's own addresses, the one on the VIP's network: the one that shares the most leading bits with it."""
    family = [address for address in addresses if is_ip(address) and (":" in address) == (":" in vip)]
    return min(family, key=lambda address: int(ip_address(address)) ^ int(ip_address(vip)), default=None)


def note(host: str, evidence: HostEvidence) -> Note:
    """What other hosts need to know of this one. Empty for most hosts."""
    found: Note = {}
    daemons = {entry["component"] for entry in evidence.get("daemons", [])}
    daemons |= {entry["component"] for entry in evidence.get("processes", [])}
    if daemons & {"keepalived", "kube-vip"}:
        from .._model import hosts, vips  # noqa: PLC0415 - slow to import, in the worker of every host

        carriers = vips.read_carriers(hosts.build(host, evidence, live=True), [])
        floating = [address for carrier in carriers for address in carrier.addresses if is_ip(address)]
        held = evidence.get("system", {}).get("addresses", [])
        found["vips"] = {
            vip: nearest([address for address in held if address not in floating], vip) for vip in floating
        }
    if surveying.question(evidence):
        found["surveys"] = {"did": "work" in evidence, "through_endpoint": bool(surveying.endpoint(evidence))}
    return found


def carriers(evidence: HostEvidence, notes: dict[str, Note]) -> list[str]:
    """The own addresses of the hosts that may hold a VIP that this one calls. `notes` are those of its cluster."""
    targets = {
        str(Target(own, parse_target(spelling).port))
        for spelling, outcome in evidence.get("reached", {}).items()
        for address in surveying.addresses(spelling, outcome)
        for other in notes.values()
        if (own := other.get("vips", {}).get(address))
    }
    return sorted(targets)


def untried_carriers(evidence: HostEvidence, notes: dict[str, Note]) -> list[str]:
    """Those that the host has yet to try. None once a second call has failed, since a run waits for it only once."""
    if any(gap["reason"].startswith(_FAILED) for gap in evidence.get("gaps", [])):
        return []
    return [target for target in carriers(evidence, notes) if target not in evidence.get("carriers", {})]


def note_failure(evidence: HostEvidence, error: str) -> None:
    evidence["gaps"].append({"rules": "*", "reason": _FAILED + error})


def surveyor(notes: dict[str, Note]) -> str | None:
    """The one host that asks whether the cluster works.

    Usually the first host of an inventory is a control-plane node, so that one is asked to in its first call.
    """
    able = {host: found["surveys"] for host, found in notes.items() if "surveys" in found}
    return min(able, key=lambda host: (not able[host]["did"], not able[host]["through_endpoint"], host), default=None)
