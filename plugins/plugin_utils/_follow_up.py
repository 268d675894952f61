"""Which hosts need a second call, and what each is asked.

Every worker decides that for its own host. So that none has to read the whole cluster's evidence, the few hosts that
others need to know of leave a short note.
"""

from __future__ import annotations

from ipaddress import ip_address
from typing import Any

from ..module_utils._formats.addresses import Target, is_ip, is_loopback, parse_target
from ..module_utils._formats.program import API_SERVER

Json = dict[str, Any]

#: Of the Nodes that are not Ready, this many are asked why.
_NODES_EXPLAINED = 10


def nearest(addresses: list[str], vip: str) -> str | None:
    """Of a host's own addresses, the one on the VIP's network: the one that shares the most leading bits with it."""
    family = [address for address in addresses if is_ip(address) and (":" in address) == (":" in vip)]
    return min(family, key=lambda address: int(ip_address(address)) ^ int(ip_address(vip)), default=None)


def note(host: str, evidence: Json) -> Json:
    """Empty for most hosts."""
    found: Json = {}
    daemons = {entry["component"] for entry in (*evidence.get("daemons", []), *evidence.get("processes", []))}
    if daemons & {"keepalived", "kube-vip"}:
        from ._model import hosts, vips  # noqa: PLC0415 - slow to import, in the worker of every host

        carriers = vips.read_carriers(hosts.build(host, evidence, live=True), [])
        floating = [address for carrier in carriers for address in carrier.addresses if is_ip(address)]
        held = evidence.get("system", {}).get("addresses", [])
        found["vips"] = {
            vip: nearest([address for address in held if address not in floating], vip) for vip in floating
        }
    api = evidence.get("apiserver", {})
    if api.get("identity") and "value" in api.get("objects", {}).get("nodes", {}):
        found["reaches_endpoint"] = bool(_endpoint(evidence))
    return found


def question(host: str, evidence: Json, notes: dict[str, Json], *, with_work: bool = True) -> Json | None:
    """`notes` are those of the host's cluster. None if there is nothing to ask."""
    carriers = [
        str(Target(own, parse_target(spelling).port))
        for spelling, outcome in evidence.get("reached", {}).items()
        for address in _addresses(spelling, outcome)
        for other in notes.values()
        if (own := other.get("vips", {}).get(address))
    ]
    work = work_question(evidence) if with_work and host == surveyor(notes) else None
    return {"carriers": sorted(set(carriers)), "work": work} if carriers or work else None


def surveyor(notes: dict[str, Json]) -> str | None:
    """The one host that asks whether the cluster works."""
    able = [host for host, found in notes.items() if "reaches_endpoint" in found]
    return min(able, key=lambda host: (not notes[host]["reaches_endpoint"], host), default=None)


def work_question(evidence: Json) -> Json | None:
    api = evidence.get("apiserver", {})
    nodes = api.get("objects", {}).get("nodes", {}).get("value")
    if nodes is None or not api.get("identity"):
        return None
    return {
        "server": _endpoint(evidence) or api["target"],
        "identity": api["identity"],
        "node": next((node["name"] for node in nodes if node["ready"]), None),
        "not_ready": [node["name"] for node in nodes if not node["ready"]][:_NODES_EXPLAINED],
    }


def _addresses(spelling: str, outcome: Json) -> list[str]:
    return list((outcome.get("resolved") or {}).get("addresses") or [parse_target(spelling).host])


def _endpoint(evidence: Json) -> str | None:
    """An address in the host's kubeconfigs that answers, and is not the host's own API server."""
    argvs = (process["argv"] for process in evidence.get("processes", []) if process["component"] == API_SERVER)
    advertised = {word.partition("=")[2] for argv in argvs for word in argv if word.startswith("--advertise-address=")}
    for spelling, outcome in evidence.get("reached", {}).items():
        addresses = _addresses(spelling, outcome)
        if outcome["status"] and advertised.isdisjoint(addresses) and not any(map(is_loopback, addresses)):
            return str(spelling)
    return None
