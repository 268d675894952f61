"""Faults of HAProxy, nginx and keepalived."""

from __future__ import annotations

import re
import shutil

from lab import packages
from lab.faults.journal import Journal, fault
from lab.machines import Machine
from lab.topology import ADDRESS, BALANCERS, SPARE, VIP

HAPROXY = "/etc/haproxy/haproxy.cfg"
NGINX = "/etc/nginx/stream.d/kubernetes.conf"
KEEPALIVED = "/etc/keepalived/keepalived.conf"

_HTTP_CHECK = "    option httpchk GET /readyz\n"
_TLS = " check-ssl verify none"


def _haproxy(journal: Journal, *pairs: tuple[str, str]) -> None:
    for host in BALANCERS:
        journal.edit(host, HAPROXY, *pairs, then="systemctl reload-or-restart haproxy")


def _keepalived(journal: Journal, *pairs: tuple[str, str], hosts: tuple[str, ...] = BALANCERS) -> None:
    for host in hosts:
        journal.edit(host, KEEPALIVED, *pairs, then="systemctl restart keepalived")


def _without(*hosts: str) -> list[tuple[str, str]]:
    return [(f"    server {host} {ADDRESS[host]}:6443\n", "") for host in hosts]


@fault
def tcp_check(journal: Journal) -> None:
    """HAProxy only connects."""
    _haproxy(journal, (_HTTP_CHECK, ""), (_TLS, ""))


@fault
def ssl_hello_check(journal: Journal) -> None:
    """`option ssl-hello-chk` follows, and so replaces, the HTTP check."""
    _haproxy(journal, (_HTTP_CHECK, f"{_HTTP_CHECK}    option ssl-hello-chk\n"), (_TLS, ""))


@fault
def plaintext_check(journal: Journal) -> None:
    """The HTTP check goes without TLS."""
    _haproxy(journal, (_TLS, ""))


@fault
def healthz_check(journal: Journal) -> None:
    """The check asks /healthz, and only every 20 s."""
    _haproxy(journal, ("/readyz", "/healthz"), ("inter 2s", "inter 20s"))


@fault
def options_check(journal: Journal) -> None:
    """The check names no method, so HAProxy sends OPTIONS."""
    _haproxy(journal, ("GET /readyz", "/readyz"))


@fault
def no_check(journal: Journal) -> None:
    """The servers are not checked."""
    _haproxy(journal, ("default-server check ", "default-server "))


@fault
def short_idle_timeout(journal: Journal) -> None:
    """HAProxy cuts connections after 20 idle seconds."""
    _haproxy(journal, ("client 1h", "client 20s"), ("server 1h", "server 20s"))


@fault
def no_retry(journal: Journal) -> None:
    """A failed connect is not sent to another server."""
    _haproxy(journal, ("    option redispatch 1\n", ""))


@fault
def missing_backend(journal: Journal) -> None:
    """cp3 is no backend."""
    _haproxy(journal, *_without("cp3"))


@fault
def one_backend(journal: Journal) -> None:
    """cp2 is the only backend."""
    _haproxy(journal, *_without("cp1", "cp3"))


@fault
def http_mode(journal: Journal) -> None:
    """HAProxy reads the API's traffic as HTTP."""
    _haproxy(journal, ("mode tcp", "mode http"))


@fault
def proxy_protocol(journal: Journal) -> None:
    """HAProxy sends a PROXY header."""
    _haproxy(journal, ("default-server ", "default-server send-proxy "))


@fault
def pasted_haproxy_line(journal: Journal) -> None:
    """lb2's configuration gets a non-breaking space, and is not reloaded."""
    journal.edit("lb2", HAPROXY, ("timeout client 1h", "timeout\u00a0client 1h"), then="systemctl start haproxy")


@fault
def proxy_stopped(journal: Journal, host: str = "lb1") -> None:
    """HAProxy is stopped on a host that stays up."""
    journal.run(host, "systemctl stop haproxy", undo="systemctl start haproxy")


@fault
def frontend_disabled(journal: Journal, host: str = "lb1") -> None:
    """HAProxy runs, with the API's frontend turned off."""
    other = ("frontend ", "listen other\n    bind 127.0.0.1:8404\nfrontend ")  # without any listener it would exit
    disabled = ("    default_backend", "    disabled\n    default_backend")
    journal.edit(host, HAPROXY, other, disabled, then="systemctl restart haproxy")


@fault
def one_balancer(journal: Journal) -> None:
    """lb2 is no load balancer."""
    journal.run(
        "lb2", "systemctl -q disable --now keepalived haproxy", undo="systemctl -q enable --now haproxy keepalived"
    )


@fault
def nginx(journal: Journal) -> None:
    """Not a fault by itself: a well-tuned nginx takes HAProxy's place."""
    swap = "systemctl -q disable --now {}; systemctl -q enable --now {}"
    for host in BALANCERS:
        journal.run(host, swap.format("haproxy", "nginx"), undo=swap.format("nginx", "haproxy"))


@fault
def nginx_short_timeout(journal: Journal) -> None:
    """nginx takes HAProxy's place, with `proxy_timeout 3s` and cp1 as its one backend."""
    off = [(f"server {ADDRESS[host]}", f"#server {ADDRESS[host]}") for host in ("cp2", "cp3")]
    for host in BALANCERS:
        journal.edit(host, NGINX, ("proxy_timeout 1h", "proxy_timeout 3s"), *off)
    nginx(journal)


@fault
def untuned_haproxy(journal: Journal) -> None:
    """HAProxy as tutorials have it: a TCP check, a 20 s idle timeout, a 5 s connect timeout and no retry."""
    tuning = f"{_HTTP_CHECK}    option redispatch 1\n    retries 3\n    timeout check 2s\n"
    servers = (f"{_TLS} inter 2s fall 2 rise 2 on-marked-down shutdown-sessions", " fall 3 rise 2")
    _haproxy(journal, (tuning, ""), servers, (" 1h", " 20s"), ("connect 1s", "connect 5s"))


@fault
def untuned_nginx(journal: Journal) -> None:
    """nginx takes HAProxy's place, with a 20 s idle timeout and its default connect timeout."""
    for host in BALANCERS:
        journal.edit(host, NGINX, ("proxy_timeout 1h", "proxy_timeout 20s"))
        journal.edit(host, "/etc/nginx/nginx.conf", ("    proxy_connect_timeout 1s;\n", ""))
    nginx(journal)


@fault
def unknown_proxy(journal: Journal) -> None:
    """lb1 has the endpoint's address for good, and a proxy that the audit does not know: HAProxy under another name."""
    on, off = "systemctl -q enable --now haproxy keepalived", "systemctl -q disable --now keepalived haproxy"
    for host in BALANCERS:
        journal.run(host, off, undo=on)
    start = f"ip addr add {VIP}/24 dev eth0; cp /usr/sbin/haproxy /opt/relay; mkdir -p /run/haproxy"
    start += f"; systemd-run -q -u relay /opt/relay -db -f {HAPROXY}"
    journal.run("lb1", start, undo=f"systemctl stop relay; ip addr del {VIP}/24 dev eth0")


@fault
def stale_backend(journal: Journal) -> None:
    """lb1 lists a machine that does not exist in place of cp3."""
    old = (f"cp3 {ADDRESS['cp3']}", f"old {ADDRESS[SPARE]}")
    journal.edit("lb1", HAPROXY, old, then="systemctl reload-or-restart haproxy")


@fault
def vip_untracked(journal: Journal) -> None:
    """keepalived does not watch the proxy."""
    _keepalived(journal, ("    track_script {\n        proxy\n    }\n", ""))


@fault
def old_keepalived(journal: Journal) -> None:
    """Not a fault by itself: keepalived is Debian 11's, 2.1.5."""
    old, restart = packages.unpacked("bullseye", "keepalived"), "ldconfig; systemctl daemon-reload"
    restart += "; systemctl restart keepalived"
    for machine in map(Machine, BALANCERS):
        journal.run(machine.name, "mkdir /opt/old-libraries", undo=f"rm -r /opt/old-libraries; {restart}")
        journal.keep(machine.name, "/usr/sbin/keepalived")
        journal.write(machine.name, "/etc/ld.so.conf.d/old.conf", "/opt/old-libraries\n")
        journal.write(machine.name, "/etc/systemd/system/keepalived.service.d/old.conf", "[Service]\nType=simple\n")
        machine.run("rm /usr/sbin/keepalived")
        shutil.copy(old / "usr/sbin/keepalived", machine.path("/usr/sbin"))
        while missing := re.findall(r"(\S+) => not found", machine.run("ldconfig; ldd /usr/sbin/keepalived")):
            for name in missing:
                shutil.copy(next(old.glob(f"**/x86_64-linux-gnu/{name}")), machine.path("/opt/old-libraries"))
        machine.run(restart)


@fault
def vip_nopreempt(journal: Journal) -> None:
    """Not a fault by itself: no host takes the VIP from one that has it."""
    _keepalived(journal, ("    interface", "    nopreempt\n    interface"))


@fault
def vip_weak_weight(journal: Journal) -> None:
    """A failed check costs lb1 two points of a lead of fifty."""
    _keepalived(journal, ("interval 1\n", "interval 1\n    weight -2\n"))
    _keepalived(journal, ("priority 101", "priority 150"), hosts=("lb1",))


@fault
def vip_split(journal: Journal) -> None:
    """lb2 has another VRRP password, so both hosts take the VIP."""
    _keepalived(journal, ("Lab7Vrrp", "Odd8Vrrp"), hosts=("lb2",))
