"""Load balancers of AWS, from the output of its describe calls, whether saved or just read."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from ...module_utils._balancer.model import STATUSES, Backend, Check, Listener
from ...module_utils._formats import yaml_reader
from ...module_utils._formats.addresses import Target, canonical
from ...module_utils._formats.source import Setting
from ...module_utils._formats.yaml_reader import Node
from .._model.balancers import Balancer, Cloud
from . import fronts
from .fronts import number, switch

AWS, CLASSIC, NETWORK, APPLICATION = "AWS", "Classic ELB", "NLB", "ALB"
_MODES = {"TCP": "tcp", "TCP_UDP": "tcp", "SSL": "tls", "TLS": "tls"}
_CHECKS = {"TCP": "tcp", "SSL": "tls", "HTTP": "http", "HTTPS": "https"}
_STATES = {"healthy": "UP", "InService": "UP", "unhealthy": "DOWN", "OutOfService": "DOWN", "draining": "DRAIN"}
_NLB_IDLE_SECONDS = 350
_OF_GROUPS = re.compile(r"deregistration_delay|stickiness|preserve_client_ip|proxy_protocol_v2")
#: Stands for the targets where no output lists them.
_UNLISTED = "<targets>"
#: A Classic ELB has the region before `elb`, and an NLB after it.
_NAME = re.compile(r"(?:\.([a-z]+(?:-[a-z]+)+-\d)\.elb|\.elb\.([a-z]+(?:-[a-z]+)+-\d))\.amazonaws\.com(?:\.cn)?$")


def region_of(name: str) -> str | None:
    """If it is the DNS name of a load balancer."""
    found = _NAME.search(name)
    return found[1] or found[2] if found else None


class Part(NamedTuple):
    node: Node
    file: str


@dataclass
class Outputs:
    documents: list[Part]

    @classmethod
    def read(cls, records: dict[str, Any]) -> Outputs:
        texts = {file: record["text"] for file, record in records.items() if "text" in record}
        return cls([Part(node, file) for file, text in texts.items() for node in yaml_reader.load_all(text)])

    def listed(self, key: str, identity: str) -> list[Part]:
        """Each once."""
        parts = (Part(item, file) for node, file in self.documents for item in node[key].elements)
        return list({part.node[identity].text or id(part.node): part for part in parts}.values())

    def about(self, key: str, identities: list[str], *, alone: bool) -> list[Part]:
        """AWS does not say whose attributes or health these are. We do, or a file's name has to."""
        found = [part for part in self.documents if part.node[key]]
        named = [
            p
            for p in found
            if p.node["About"].text in identities
            or any(i and i in p.file for i in identities[1:] if not p.node["About"])
        ]
        return named or [part for part in found if alone and not part.node["About"]]

    def address(self, target: str) -> str:
        instances = (
            one for group, _ in self.listed("Reservations", "ReservationId") for one in group["Instances"].elements
        )
        return next((i["PrivateIpAddress"].text for i in instances if i["InstanceId"].text == target), "") or target


def _check(protocol: str, port: int | None, request: tuple[str, str], interval: Setting[float], failures: int) -> Check:
    path, codes = request
    kind = _CHECKS.get(protocol.upper(), "custom")
    spans = [[int(code) for code in part.split("-")] for part in re.findall(r"\d{3}(?:-\d{3})?", codes)]
    asks = kind in ("http", "https")
    return Check(
        Setting(kind, interval.file, interval.line),
        tls=kind in ("tls", "https"),
        method="GET" if asks else None,
        path=(path or "/") if asks else None,
        accepts=[status for status in STATUSES if asks and any(span[0] <= status <= span[-1] for span in spans)],
        port=port,
        interval=interval,
        detection=interval.value * failures or None,
    )


def _at(check: Check, node: Node) -> Check:
    check.kind = Setting(check.kind.value, check.kind.file, node.line)
    return check


def _fronts_api(name: str, front: int, back: int, fronts_too: list[int]) -> bool:
    """One for ingress has port 80 beside 443."""
    is_other = re.search(r"ingress|router|apps|bastion", name, re.IGNORECASE) or 80 in fronts_too
    return back == 6443 or (back in (443, 8443) and front in (443, 6443, 8443) and not is_other)


def balancers(records: dict[str, Any]) -> list[tuple[Balancer, bool]]:
    """Each listener, and whether it looks as if it fronts an API."""
    outputs = Outputs.read(records)
    return [*_classic(outputs, records), *_network(outputs, records)]


def _classic(outputs: Outputs, records: dict[str, Any]) -> Iterator[tuple[Balancer, bool]]:
    def listeners(node: Node) -> list[tuple[Node, bool]]:
        ends = [entry["Listener"] for entry in node["ListenerDescriptions"].elements]
        ports, name = [number(end["LoadBalancerPort"]) for end in ends], node["LoadBalancerName"].text
        return [(end, _fronts_api(name, port, number(end["InstancePort"]), ports)) for end, port in zip(ends, ports)]

    described = outputs.listed("LoadBalancerDescriptions", "LoadBalancerName")
    ours = [node for node, _ in described if any(is_api for _, is_api in listeners(node))]
    for node, file in described:
        name, alone = node["LoadBalancerName"].text, ours == [node]
        given = next(iter(outputs.about("LoadBalancerAttributes", [name, name], alone=alone)), Part(Node(), file))
        attributes, states = given.node["LoadBalancerAttributes"], {}
        for part in outputs.about("InstanceStates", [name, name], alone=alone):
            for one in part.node["InstanceStates"].elements:
                states[f"{name}/{one['InstanceId'].text}"] = _state(one["State"], one["ReasonCode"])
        host, idle = fronts.stand_in(name, records, AWS), attributes["ConnectionSettings"]["IdleTimeout"]
        cloud = Cloud(
            name,
            canonical(node["DNSName"].text),
            node["Scheme"].text == "internal",
            len(node["AvailabilityZones"].elements),
        )
        cloud.cross_zone = switch(attributes["CrossZoneLoadBalancing"]["Enabled"], given.file)
        for end, is_api in listeners(node):
            listener = Listener(
                CLASSIC, name, name, file, end.line or 1, [Target("*", number(end["LoadBalancerPort"]))]
            )
            listener.mode = Setting(_MODES.get(end["Protocol"].text.upper(), "http"), file, end["Protocol"].line)
            listener.idle_timeout = Setting(float(number(idle)), given.file, idle.line) if number(idle) else None
            listener.backends = _instances(outputs, node, file, number(end["InstancePort"]))
            yield Balancer(fronts.proxy(host, CLASSIC, [listener], states), listener, cloud=cloud), is_api


def _state(state: Node, reason: Node) -> dict[str, str]:
    return {"status": _STATES.get(state.text, ""), "check_status": reason.text, "check_code": ""}


def _instances(outputs: Outputs, node: Node, file: str, port: int) -> list[Backend]:
    given = node["HealthCheck"]
    found = re.fullmatch(r"(\w+):(\d{1,5})(/.*)?", given["Target"].text)
    interval = Setting(float(number(given["Interval"])), file, given["Interval"].line)
    other_port = int(found[2]) if found and int(found[2]) != port else None
    check = found and _check(found[1], other_port, (found[3], "200"), interval, number(given["UnhealthyThreshold"]))
    policies = (
        p
        for b in node["BackendServerDescriptions"].elements
        if number(b["InstancePort"]) == port
        for p in b["PolicyNames"].elements
    )
    header = next(
        (Setting(True, file, p.line) for p in policies if re.search("proxy.?proto", p.text, re.IGNORECASE)), None
    )
    ids = [instance["InstanceId"] for instance in node["Instances"].elements]
    return [
        Backend(
            one.text,
            Target(outputs.address(one.text), port),
            file,
            one.line or 1,
            check=_at(check, given["Target"]) if check else None,
            proxy_protocol=header,
        )
        for one in ids
    ]


class _Group(NamedTuple):
    """A target group, and what leads to it, as far as the outputs show."""

    group: Part
    listener: Part
    balancer: Node


def _groups(outputs: Outputs) -> Iterator[tuple[_Group, bool]]:
    described = {node["LoadBalancerArn"].text: node for node, _ in outputs.listed("LoadBalancers", "LoadBalancerArn")}
    listeners = outputs.listed("Listeners", "ListenerArn")
    for group in outputs.listed("TargetGroups", "TargetGroupArn"):
        arn, port = group.node["TargetGroupArn"].text, number(group.node["Port"])
        leading = [one for one in listeners if arn and any(n.text == arn for n in one.node["DefaultActions"].scalars())]
        for listener in leading or [Part(Node(), group.file)]:
            owners = [listener.node["LoadBalancerArn"], *group.node["LoadBalancerArns"].elements]
            owner = next((node.text for node in owners if node.text), "")
            ports = [number(one.node["Port"]) for one in listeners if one.node["LoadBalancerArn"].text == owner]
            is_api = _fronts_api(group.node["TargetGroupName"].text, number(listener.node["Port"], port), port, ports)
            unused = group.node["LoadBalancerArns"] and not owner
            if not unused:
                yield _Group(group, listener, described.get(owner, Node())), is_api


def _attributes(parts: list[Part]) -> dict[str, tuple[Node, str]]:
    return {item["Key"].text: (item["Value"], file) for node, file in parts for item in node["Attributes"].elements}


def _network(outputs: Outputs, records: dict[str, Any]) -> Iterator[tuple[Balancer, bool]]:
    found = list(_groups(outputs))
    ours = {one.group.node["TargetGroupArn"].text for one, is_api in found if is_api}
    hosts: dict[str, Any] = {}
    for one, is_api in found:
        group, pool = one.group.node, one.group.node["TargetGroupName"].text
        name, arn = one.balancer["LoadBalancerName"].text or pool, group["TargetGroupArn"].text
        arns = {
            "group": arn,
            "listener": one.listener.node["ListenerArn"].text,
            "balancer": one.balancer["LoadBalancerArn"].text,
        }
        parts = [
            p
            for identity in ([arns["balancer"], name], [arns["listener"]], [arn, pool])
            for p in outputs.about("Attributes", identity, alone=ours == {arn})
        ]
        of_group = [part for part in parts if any(map(_OF_GROUPS.match, _attributes([part])))]
        own, shared = _attributes(of_group), _attributes([part for part in parts if part not in of_group])
        engine = APPLICATION if group["Protocol"].text.startswith("HTTP") else NETWORK
        listener = _listener(engine, name, one, {**own, **shared})
        health = outputs.about("TargetHealthDescriptions", [arn, pool], alone=ours == {arn})
        states = _targets(outputs, listener, one.group, health, own)
        cloud = Cloud(
            name,
            canonical(one.balancer["DNSName"].text),
            one.balancer["Scheme"].text == "internal",
            len(one.balancer["AvailabilityZones"].elements),
            arns,
        )
        cloud.cross_zone, cloud.preserves_clients = (
            _switch(key, own, shared) for key in ("load_balancing.cross_zone.enabled", "preserve_client_ip.enabled")
        )
        cloud.group_decides = bool(_switch("load_balancing.cross_zone.enabled", own))
        host = hosts.setdefault(name, fronts.stand_in(name, records, AWS))
        yield Balancer(fronts.proxy(host, engine, [listener], states), listener, cloud=cloud), is_api


def _switch(key: str, *tables: dict[str, tuple[Node, str]]) -> Setting[bool] | None:
    return next(filter(None, (switch(*table[key]) for table in tables if key in table)), None)


def _listener(engine: str, name: str, one: _Group, attributes: dict[str, tuple[Node, str]]) -> Listener:
    (group, file), front = one.group, one.listener.node
    listener = Listener(engine, name, group["TargetGroupName"].text, file, group.line or 1)
    listener.binds = [Target("*", number(front["Port"]))] if front else []
    protocol = front["Protocol"] or group["Protocol"]
    mode = Setting(_MODES.get(protocol.text, "http"), one.listener.file, protocol.line)
    listener.mode = mode if front or mode.value != "tcp" else None  # a TLS listener may lead to a TCP group
    idle, at = (
        attributes.get("tcp.idle_timeout.seconds") or attributes.get("idle_timeout.timeout_seconds") or (Node(), file)
    )
    if number(idle):
        listener.idle_timeout = Setting(float(number(idle)), at, idle.line)
    elif front["Protocol"].text == "TLS":  # for which it cannot be set
        listener.idle_timeout = Setting(float(_NLB_IDLE_SECONDS))
    if (sticky := _switch("stickiness.enabled", attributes)) and sticky.value:
        listener.sticky = Setting("stickiness.enabled", sticky.file, sticky.line)
    return listener


def _targets(
    outputs: Outputs, listener: Listener, part: Part, health: list[Part], attributes: dict[str, tuple[Node, str]]
) -> dict[str, Any]:
    """Fills in the backends, and returns their states."""
    (group, file), port = part, number(part.node["Port"])
    interval = Setting(
        float(number(group["HealthCheckIntervalSeconds"])), file, group["HealthCheckIntervalSeconds"].line
    )
    other_port, codes = number(group["HealthCheckPort"], port), group["Matcher"]["HttpCode"].text or "200-399"
    protocol, failures = group["HealthCheckProtocol"], number(group["UnhealthyThresholdCount"])
    check = _at(
        _check(
            protocol.text,
            other_port if other_port != port else None,
            (group["HealthCheckPath"].text, codes),
            interval,
            failures,
        ),
        protocol,
    )
    header, closes = (
        _switch(key, attributes)
        for key in ("proxy_protocol_v2.enabled", "target_health_state.unhealthy.connection_termination.enabled")
    )
    shared: dict[str, Any] = {
        "check": check,
        "proxy_protocol": header if header and header.value else None,
        "closes_sessions": closes and closes.value,
    }
    states = {}
    for entry, at in ((entry, at) for node, at in health for entry in node["TargetHealthDescriptions"].elements):
        name, state = entry["Target"]["Id"].text, entry["TargetHealth"]
        target = Target(outputs.address(name), number(entry["Target"]["Port"], port))
        listener.backends.append(Backend(name, target, at, entry["Target"].line or 1, **shared))
        states[f"{listener.pool}/{name}"] = _state(state["State"], state["Reason"])
    if not health:
        listener.backends = [Backend("its targets", Target(_UNLISTED, port), file, listener.line, **shared)]
        listener.all_backends_known = False
    return states
