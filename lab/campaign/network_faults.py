"""Firewall rules between hosts. They are not on disk, so a reboot clears them."""

from __future__ import annotations

from random import Random

from lab.campaign.fault import Fault, Step
from lab.campaign.survey import Survey, peers
from lab.topology import ADDRESS, BALANCERS, HOSTS

_EVERYONE = "every host"


def draw(survey: Survey, random: Random) -> Fault:
    """Three times in four a connection that the lab makes, and otherwise any host to any open port."""
    if random.random() < 0.75:
        # The sort of connection comes first, so that the sorts with many pairs do not crowd out the others.
        sorts: dict[tuple[object, ...], list[list[str]]] = {}
        for flow in survey.flows:
            sorts.setdefault((peers(flow[0]), peers(flow[1]), flow[0] == flow[1], flow[2]), []).append(flow)
        source, target, port = random.choice(random.choice(list(sorts.values())))
    else:
        target, port = random.choice([(p.host, port) for p in survey.programs for port in p.public_ports])
        source = random.choice([host for host in HOSTS if host != target])
    in_use = [source, target, port] in survey.flows
    pairs = [(source, target)]
    if source != target and random.random() < 0.25:
        pairs = [(_EVERYONE, target)]
    elif source != target and [target, source, port] in survey.flows and random.random() < 0.5:
        pairs.append((target, source))
    how = random.choice(["dropped", "rejected", "large"]) if port.startswith("tcp/") else "dropped"
    size = random.choice([576, 1280, 1400])
    effect = f"packets over {size} bytes are dropped" if how == "large" else f"packets are {how}"
    # A node that cannot reach a balancer is no worse a stand-in for the other nodes.
    stands_in = source in BALANCERS or source in peers(target)
    return Fault(
        f"{effect} from {' and from '.join(f'{one} to {other}' for one, other in pairs)}, {port}",
        [firewall(other, *_rules(one, other, port, how, size)) for one, other in pairs],
        weakened=[target, source] if stands_in and pairs[0][0] not in (_EVERYONE, target) else [target],
        destructive=in_use,
    )


def _rules(source: str, target: str, port: str, how: str, size: int) -> tuple[str, str]:
    """For the input and the output chain of the target."""
    protocol, _, number = port.partition("/")
    link = "lo" if source == target else "eth0"
    address = "0.0.0.0/0" if source in (_EVERYONE, target) else ADDRESS[source]
    service = f"ip protocol {number}" if protocol == "ip" else f"{protocol} dport {number}"
    inward = f"iifname {link} ip saddr {address} {service}"
    if how == "large":
        outward = f"oifname {link} ip daddr {address} tcp sport {number}"
        return f"{inward} meta length > {size} drop", f"{outward} meta length > {size} drop"
    return f"{inward} {'drop' if how == 'dropped' else 'reject with tcp reset'}", ""


def firewall(host: str, inward: str, outward: str = "") -> Step:
    chains = " ".join(
        f"chain {hook} {{ type filter hook {hook} priority -10; {rule}; }};"
        for hook, rule in (("input", inward), ("output", outward))
        if rule
    )
    return Step(host, f"nft 'table ip site {{ {chains} }}'", "nft delete table ip site")
