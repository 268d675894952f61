"""Lines of HAProxy, nginx, keepalived and kube-vip."""

from __future__ import annotations

from .wording import AT, NAME, POOL, Wording

_INSTANCE = r"(?:\((?P<address>[\w.-]+)\):? )?"

WORDINGS = (
    Wording("proxy-denied", b"Layer4 connection problem", "Permission denied"),
    Wording("proxy-denied", b"(13: Permission denied) while connecting"),
    Wording(
        "check-status",
        b"Layer7 wrong status, code: ",
        rf"(?:erver {POOL} .{{0,40}}?)?Layer7 wrong status, code: (?P<detail>\d+)",
    ),
    Wording("backend-down", b" is DOWN, reason: Layer", f"Server {POOL} is DOWN"),
    Wording("backend-up", b" is UP, reason: ", f"Server {POOL} is UP"),
    Wording("backend-up", b") : Loading success."),
    Wording("no-backend", b"/<NOSRV> ", r"(?P<address>[\w.:-]+)/<NOSRV> .{0,60}? SC", live=False),
    Wording("no-backend", b"has no server available", r"(?P<address>[\w.:-]+)'? has no server available"),
    Wording(
        "no-backend", b" while connecting to upstream", r'no live upstreams .{0,300}?upstream: "(?P<address>[\w.-]+)"'
    ),
    Wording("upstream-failed", b" while connecting to upstream", rf'upstream: "{AT}"'),
    Wording("proxy-config-refused", b"Fatal errors found in configuration"),
    Wording("proxy-config-refused", b"[emerg]", r"\[emerg\] .{0,300} in /\S+:\d+"),
    Wording("proxy-full", b"worker_connections are not enough"),
    Wording("vrrp-disagrees", b"eceived an invalid passwd"),
    Wording("vrrp-disagrees", b"ip address associated with VRID"),
    Wording("vrrp-disagrees", b"advertisement interval mismatch"),
    Wording("vrrp-disagrees", b"wrong version. Received"),
    Wording("vrrp-disagrees", b"unexpected ip number count"),
    Wording("vrrp-two-masters", b"forcing new election", live=False),
    Wording("vrrp-script-unusable", b"Cannot find script", rf"find script {NAME}"),
    Wording("vrrp-script-unusable", b"Disabling track script", rf"track script {NAME}"),
    Wording("vrrp-script-unusable", b"Unsafe permissions found for script"),
    Wording("vip-interface-missing", b"Non-existent interface specified"),
    Wording("vip-interface-missing", b" doesn't exist", r"interface (?P<detail>[\w.-]+) for vrrp_instance"),
    Wording("vip-interface-missing", b"is not valid interface"),
    Wording("vip-interface-missing", b"could not get link for interface", r"interface '(?P<detail>[\w.-]+)"),
    Wording("vrrp-priority-lowered", b"Changing effective priority from", r"from (?P<detail>\d+ to \d+)", live=False),
    Wording("vip-lease-forbidden", b"plndr-cp-lock", r'forbidden: User "(?P<detail>[\w:.-]+)'),
    Wording("vrrp-check-failed", b"VRRP_Script(", rf"VRRP_Script\({NAME}\) (?:failed|timed.out)"),
    Wording("vrrp-config-misread", b"Unknown keyword '", live=False),
    Wording("vrrp-config-misread", b"No VIP specified", live=False),
    Wording("vip-interface-down", b"Netlink reports ", r"reports (?P<detail>[\w.-]+) down", live=False),
    Wording("vip-interface-down", b"entering FAULT state (", r"interface (?P<detail>[\w.-]+) down", live=False),
    Wording("vip-interface-down", b"address for interface)", "entering FAULT state", live=False),
    Wording("vrrp-fault", b"Entering FAULT STATE", rf"{_INSTANCE}Entering", live=False),
    Wording("vrrp-standby", b"Entering BACKUP STATE", rf"{_INSTANCE}Entering", live=False),
    Wording("vrrp-takeover", b"Entering MASTER STATE", rf"{_INSTANCE}Entering"),
)
