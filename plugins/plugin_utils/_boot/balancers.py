"""The proxies and keepalived at the next boot."""

from __future__ import annotations

import ipaddress
import re
from collections.abc import Iterator

from ...module_utils._formats.addresses import Target, is_ip, is_loopback, is_wildcard
from ...module_utils._formats.source import Setting
from ...module_utils._records.balancers import ConfigTest
from ...module_utils._records.boot import ListeningPort
from ...module_utils._records.proposed import ProposalTest
from .._findings.finding import CRITICAL
from .._findings.rule import Cause
from .._model.balancers import Proxy
from .._model.cluster import Cluster
from .._model.hosts import Host
from .._model.vips import Carrier
from . import obstacles
from .obstacles import Doubt, Found, Obstacle, at, wont_restart

#: keepalived's test has one exit code for what stops it and for what it runs with. Only its words tell them apart.
_FATAL = re.compile(
    r"Non-existent interface|Unknown interface!|router id must be set|No VIP specified|[Cc]onfig\w* files? missing"
    r"|must have unicast_src_ip or interface|Unable to (?:find|read) config"
)
_HARMLESS = re.compile(
    r"SECURITY VIOLATION|Truncating auth_pass|[Ss]cript user|default user|is not used|deprecated|NOTICE"
    r"|does not support authentication|nopreempt will not work|Disabling track script"
)


def refusal(test: ProposalTest) -> str:
    """What a program says against proposed files, if it rejects them. keepalived may say what it has long run with."""
    complaints = (line for line in test.get("complaints", []) if not _HARMLESS.search(line))
    grave = (line for line in complaints if _FATAL.search(line) or line not in test.get("old_complaints", []))
    return test["message"] if test.get("ok") is False else next(grave, "")


def _proxies(cluster: Cluster, host: Host) -> list[Proxy]:
    if not host.evidence.get("daemons"):
        return []
    others = obstacles.unrelated(cluster, host)
    own = (proxy for proxy in cluster.proxies if proxy.host is host and proxy.engine not in others)
    return [proxy for proxy in own if not proxy.is_in_kernel and "container" not in proxy.daemon]


def _carriers(cluster: Cluster, host: Host) -> list[Carrier]:
    return [one for vip in cluster.all_vips for one in vip.carriers if one.host is host and one.instance]


def _has_flawed_file(host: Host, program: str) -> bool:
    return any(note["program"] == program and note["role"] != "check script" for note in host.boot["files"])


def proxies(cluster: Cluster, host: Host) -> Found:
    if not host.boot.get("balancer"):
        return
    for proxy in _proxies(cluster, host):
        test, name, place = (
            proxy.daemon.get("config_test", {}),
            proxy.engine,
            at(next(iter(proxy.daemon["files"]), None)),
        )
        is_loaded = proxy.running and host.boot["balancer"]["listening"] is None
        if _has_flawed_file(host, name):
            continue
        if test.get("ok") is False:
            if not _is_reported(cluster, proxy):
                message = f"{name} would refuse its configuration: {test['message']}"
                yield Obstacle(place, message, "a configuration that loads", risk=wont_restart(host, name))
        elif (
            not is_loaded
            and not (proxy.config.unknowns or proxy.config.unseen)
            and not _listens_for_api(cluster, proxy)
        ):
            message = f"{name}'s configuration on disk has no listener for the API"
            yield Obstacle(place, message, "a listener for the API", "Put the configuration back from its peer.")
        elif not is_loaded and not test.get("ok"):
            yield Doubt(f"whether {name} accepts its configuration: {test.get('skipped', 'it was not tested')}")


def _listens_for_api(cluster: Cluster, proxy: Proxy) -> bool:
    """Whether the configuration on disk binds every port of an endpoint that the proxy has now."""
    own = (balancer for balancer in cluster.balancers_on(proxy.host) if balancer.proxy is proxy)
    sockets = [one for one in proxy.host.boot["balancer"]["listening"] or [] if one.get("program") == proxy.engine]
    held, public = {one["port"] for one in sockets}, {one["port"] for one in sockets if not is_loopback(one["address"])}
    binds = (bind for balancer in own for bind in balancer.listener.binds)
    bound = {bind.port for bind in binds if not (is_loopback(bind.host) and bind.port in public)}
    return bool(bound) and (None in bound or held & {target.port for target in cluster.endpoints} <= bound)


def _is_reported(cluster: Cluster, proxy: Proxy) -> bool:
    """Whether `lb-config-invalid` reports this proxy."""
    is_front = any(balancer.proxy is proxy for balancer in cluster.balancers_on(proxy.host))
    return is_front or bool(proxy.config.problems and not proxy.config.listeners)


def keepalived(cluster: Cluster, host: Host) -> Found:
    daemon = next((one for one in host.evidence.get("daemons", []) if one["component"] == "keepalived"), None)
    if not daemon or not host.boot.get("balancer") or "keepalived" in obstacles.unrelated(cluster, host):
        return
    place, risk = at(next(iter(daemon["files"]), None)), wont_restart(host, "keepalived")
    service, carriers = host.boot.get("services", {}).get("keepalived"), _carriers(cluster, host)
    test: ConfigTest = host.proposed.get("keepalived") or (service.get("test", {}) if service else {})
    named = [carrier.instance.interface for carrier in carriers if carrier.instance and carrier.complete]
    absent = [one for one in named if one.value and one.value not in host.boot["balancer"]["interfaces"]]
    complaints = [line for line in test.get("complaints", []) if not _HARMLESS.search(line)]
    remedy, follows = (
        "Correct the file, then confirm with `keepalived -t`.",
        [Cause("config-rejected", host, [place.file])],
    )
    if absent:
        message = f"keepalived would not start: its interface {absent[0].value} does not exist"
        yield Obstacle(absent[0], message, "an interface of this host", remedy, risk=risk)
    elif _has_flawed_file(host, "keepalived"):
        return
    elif fatal := next(filter(_FATAL.search, complaints), None):
        message = f"keepalived would refuse its configuration: {fatal}"
        yield Obstacle(place, message, "a configuration that loads", remedy, follows=follows, risk=risk)
    elif test and not any(carrier.addresses or not carrier.complete for carrier in carriers):
        message = "keepalived's configuration on disk has no virtual IP"
        yield Obstacle(place, message, "a VRRP instance with an address", remedy, follows=follows, risk=risk)
    elif complaints:
        yield Doubt(f"whether keepalived works as meant; its own test says: {complaints[0]}")
    elif daemon["manifest"] and any(
        host.files.get(p).get("modified", 0) > (daemon["loaded_at"] or 0) for p in daemon["files"]
    ):
        yield Doubt(f"whether keepalived accepts {place.file}, which has changed since it started")


def dormant(cluster: Cluster, host: Host) -> Found:
    """Daemons that are configured for the API, and are both stopped and disabled."""
    for name, found in host.boot.get("balancer", {}).get("dormant", {}).items():
        if name == "keepalived":
            peers = [one for vip in cluster.vips for address in found["addresses"] for one in vip.carriers_of(address)]
            is_used = any(target.host in found["addresses"] for target in cluster.endpoints) and not cluster.vips
            is_missed = (is_used or any(peer.instance for peer in peers)) and "load-balancer" in cluster.roles(host)
        else:
            is_missed = "vip" in cluster.roles(host) and host not in cluster.apiservers and not host.contained(name)
            is_missed = is_missed and not any(carrier.balances for carrier in _carriers(cluster, host))
        if is_missed:
            message = f"{name} is configured for the API, and is neither running nor enabled"
            remedy = f"Run `systemctl enable --now {name}`. If it is no longer used, move its configuration away."
            yield Obstacle(at(found["file"]), message, "an enabled unit", remedy, severity=CRITICAL)
            return


def binds(proxy: Proxy) -> list[Setting[Target]]:
    """The addresses that it binds. Any one that fails stops the whole proxy."""
    if not proxy.is_daemon:
        return proxy.config.binds
    return proxy.kind.binds({path: record.get("text", "") for path, record in proxy.records.items()}, proxy.config)


def is_foreign(host: Host, address: str) -> bool:
    """Whether it is an address that the host is seen not to hold."""
    held = host.evidence.get("system", {}).get("addresses")
    if held is None or not is_ip(address) or is_loopback(address) or is_wildcard(address):
        return False
    return address not in held and not ipaddress.ip_address(address).is_link_local


def strict_binds(cluster: Cluster, host: Host) -> Iterator[tuple[Proxy, Setting[Target]]]:
    """The binds whose address has to be on the host when the proxy starts."""
    if not host.boot.get("balancer"):
        return
    for proxy in _proxies(cluster, host):
        for bind in binds(proxy):
            if (6 if ":" in bind.value.host else 4) not in host.boot["balancer"]["nonlocal_bind"]:
                yield proxy, bind


def cannot_bind(cluster: Cluster, host: Host) -> Found:
    for proxy, bind in strict_binds(cluster, host):
        if is_ip(bind.value.host) and cluster.vip_at(bind.value.host):
            setting = f"net.ipv{6 if ':' in bind.value.host else 4}.ip_nonlocal_bind"
            message = f"{proxy.engine} binds the VIP {bind.value}, which the host does not hold at boot"
            message += f", and {setting} is not set for the next boot"
            remedy = (
                f"Put `{setting} = 1` into a file in /etc/sysctl.d and run `sysctl --system`, or bind every address."
            )
            yield Obstacle(bind, message, f"{setting} = 1", remedy)
    if not host.boot.get("balancer"):
        return
    for proxy in _proxies(cluster, host):
        for bind in binds(proxy):
            if owner := _owner(host, proxy, bind.value):
                message = f"{proxy.engine} binds {bind.value}, and {owner['program']} has that port"
                follows, stops = [Cause("lb-config-invalid", host)], owner["at_boot"] or None
                severity = None if proxy.running else CRITICAL
                risk = wont_restart(host, proxy.engine)
                yield Obstacle(bind, message, "a free port", None, stops, follows, risk, severity)


def _owner(host: Host, proxy: Proxy, bind: Target) -> ListeningPort | None:
    for one in host.boot["balancer"]["listening"] or []:
        overlaps = bind.host == one["address"] or is_wildcard(bind.host) or is_wildcard(one["address"])
        is_other_family = one["address"] != "::" and ":" in one["address"] and ":" not in bind.host
        is_others = one.get("program") not in (None, proxy.engine)
        if one["port"] == bind.port and overlaps and is_others and not is_other_family:
            return one
    return None
