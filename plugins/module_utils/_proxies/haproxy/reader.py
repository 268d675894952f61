"""HAProxy's configuration as listeners with effective values."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator
from difflib import get_close_matches

from ..._formats.addresses import Target, canonical, is_placeholder, parse_target
from ..._formats.source import Problem, Setting
from ..model import Backend, Configuration, Listener
from . import checks, syntax
from .sections import Proxy, Statement, read_sections

_OLD_TIMEOUTS = {"client": "clitimeout", "server": "srvtimeout", "connect": "contimeout"}
_HASHED = ("source", "hash")
#: Linux waits this long before the first keep-alive probe, unless told otherwise.
_SYSTEM_KEEPALIVE = 7200


def load(texts: dict[str, str], *, whole: bool) -> Configuration:
    config = Configuration()
    sections = list(read_sections(texts, config.problems, whole=whole))
    settings = [statement for section in sections if section.kind == "global" for statement in section.own]
    config.runtime_sockets = [s.word(2).removeprefix("unix@") for s in settings if s.words[:2] == ["stats", "socket"]]
    limit = next((_count(s) for s in reversed(settings) if s.words[0] == "maxconn"), None)
    for section in sections:
        config.problems += _problems(section)

    proxies = [section for section in sections if section.kind in syntax.PROXIES and not _disabled(section)]
    pools = {proxy.name: proxy for proxy in proxies if proxy.kind != "frontend"}
    routes = [route for proxy in proxies if proxy.kind != "backend" for route in _routes(proxy, pools)]
    config.problems += _dangling(sections, routes) + _unverifiable(sections, settings)
    # A backend that no frontend names is idle, unless the frontend is not shown or computes the name.
    computed = any("%[" in statement.word(1) for proxy in proxies for statement in proxy.find("use_backend"))
    if computed or not (whole or routes):
        used = {pool.name for _, pool, _ in routes}
        routes += [(None, pool, False) for name, pool in pools.items() if name not in used]
    for front, pool, conditional in routes:
        listener = _listener(front, pool, limit)
        listener.conditional = conditional
        if pool.conditional or (front and front.conditional):
            config.unknowns.append(Problem(f"{pool.name} depends on .if conditions", pool.heading.line, listener.file))
            listener = _without_values(listener)
        config.listeners.append(listener)
    config.disabled = list(_turned_off(sections, limit))
    return config


def _turned_off(sections: list[Proxy], limit: Setting[int] | None) -> Iterator[Setting[Listener]]:
    """HAProxy starts without a word when a frontend or its backend is `disabled`."""
    proxies = [section for section in sections if section.kind in syntax.PROXIES and not section.conditional]
    pools = {proxy.name: proxy for proxy in proxies if proxy.kind != "frontend"}
    for front in (proxy for proxy in proxies if proxy.kind != "backend"):
        for _, pool, _ in _routes(front, pools):
            if statement := _disabled(front) or _disabled(pool):
                yield statement.setting(_listener(front, pool, limit))


def binds(texts: dict[str, str]) -> Iterator[Setting[Target]]:
    """Those of every frontend, also of one that leads to no backend. With `transparent`, any address can be bound."""
    for section in read_sections(texts, [], whole=True):
        if section.kind not in ("frontend", "listen") or section.conditional or section.find("disabled"):
            continue
        for statement in section.find("bind"):
            if {"transparent", "namespace"}.isdisjoint(statement.words):
                yield from (statement.setting(target_of(word)) for word in statement.word(1).split(","))


def _without_values(listener: Listener) -> Listener:
    backends = [Backend(backend.name, backend.target, backend.file, backend.line) for backend in listener.backends]
    identity = (listener.engine, listener.name, listener.pool, listener.file, listener.line)
    return Listener(*identity, listener.binds, backends, all_backends_known=False)


def _disabled(proxy: Proxy) -> Statement | None:
    state = proxy.last("disabled", "enabled")
    return state if state and state.words[0] == "disabled" else None


def _problems(section: Proxy) -> list[Problem]:
    problems = []
    for statement in section.own if section.kind in (*syntax.PROXIES, "defaults") else []:
        value = statement.word(2)
        is_time = syntax.seconds(value) is not None and not statement.word(3)
        if statement.words[0] == "timeout" and not is_time and not any(map(is_placeholder, statement.words[2:])):
            problems.append(Problem("a timeout is not a time such as 30s", statement.line, statement.file))
        if statement.words[0] == "server" and not value:
            problems.append(Problem("a server has no address", statement.line, statement.file))
    return problems


def _dangling(sections: list[Proxy], routes: list[tuple[Proxy | None, Proxy, bool]]) -> list[Problem]:
    """A backend that is not defined may be in another file, unless one that nothing uses shows the typo."""
    defined = {section.name for section in sections if section.kind in ("backend", "listen")}
    idle = {section.name for section in sections if section.kind == "backend"} - {pool.name for _, pool, _ in routes}
    named = [statement for section in sections for statement in section.find("default_backend")]
    return [
        Problem(f"there is no backend {statement.word(1)}", statement.line, statement.file)
        for statement in named
        if statement.word(1) not in defined and get_close_matches(statement.word(1), idle)
    ]


def _unverifiable(sections: list[Proxy], settings: list[Statement]) -> list[Problem]:
    """HAProxy verifies servers unless told not to, and will not start without a CA to do it with."""
    if not settings or any(
        statement.words[0].startswith(("ssl-server", "ssl-default-server-o")) for statement in settings
    ):
        return []
    return [
        Problem("TLS to a server needs `verify none` or a `ca-file`", server.line, server.file)
        for section in sections
        for server in (section.find("server") if section.kind in syntax.PROXIES and section.complete else [])
        if {"ssl", "check-ssl"} & (options := checks.server_options(section, server)).keys()
        and "ca-file" not in options
        and options.get("verify", Setting("required")).value == "required"
    ]


def _routes(front: Proxy, pools: dict[str, Proxy]) -> list[tuple[Proxy | None, Proxy, bool]]:
    conditional = {statement.word(1): bool(statement.word(2)) for statement in front.find("use_backend")}
    default = front.last("default_backend")
    if default:
        conditional[default.word(1)] = False
    elif front.kind == "listen":
        conditional[front.name] = False
    return [(front, pools[name], condition) for name, condition in conditional.items() if name in pools]


def _listener(front: Proxy | None, pool: Proxy, limit: Setting[int] | None) -> Listener:
    listener = Listener("haproxy", (front or pool).name, pool.name, pool.heading.file, pool.heading.line)
    if front:
        addresses = [statement.word(1) for statement in front.find("bind")]
        addresses += [word for word in front.heading.words[2:3] if ":" in word]  # `listen NAME ADDRESS`, before 1.6
        listener.binds = [target_of(address) for text in addresses for address in text.split(",")]
    listener.idle_timeout = _idle_timeout(front, pool)
    listener.connect_timeout = _timeout(pool, "connect")
    listener.retries_elsewhere = _redispatch(pool)
    servers = [statement for statement in pool.own if statement.words[0] in ("server", "server-template")]
    listener.backends = [_backend(pool, server, listener) for server in servers if server.word(2)]
    written = [server.word(2) for server in servers] + [bind.word(1) for bind in (front.find("bind") if front else [])]
    listener.placeholders = [word for word in written if is_placeholder(word.rpartition(":")[2])]
    listener.all_backends_known = not pool.find("server-template")
    commented = (re.match(r"\s*#+\s*server\s+\S+\s+(\S+)", comment) for comment in pool.comments)
    listener.commented_out = [target_of(match[1]) for match in commented if match]
    listener.mode = _mode(front, pool, servers)
    balance, stick = pool.last("balance"), next(iter(pool.find("stick", "on") + pool.find("stick", "match")), None)
    sticky = balance if balance and balance.word(1) in _HASHED else stick
    listener.sticky = sticky.setting(" ".join(sticky.words)) if sticky else None
    own_limit = front.last("maxconn") if front else None
    limits = [value for value in (limit, _count(own_limit) if own_limit else None) if value]
    listener.max_connections = min(limits, key=lambda value: value.value, default=None)
    return listener


def target_of(word: str) -> Target:
    """In HAProxy's addresses the last colon sets off the port, also for IPv6 without brackets."""
    address = re.sub(r"^(?:ipv[46]|tcp[46]?)@", "", word)
    host, colon, port = address.rpartition(":")
    if not colon or address.endswith("]"):
        return parse_target(address)
    port = port.partition("-")[0]
    return Target(canonical(host.strip("[]")), int(port) if port.isdecimal() else None)


def _count(statement: Statement) -> Setting[int] | None:
    word = statement.word(1)
    return statement.setting(int(word)) if word.isdecimal() and int(word) else None


def _backend(pool: Proxy, server: Statement, listener: Listener) -> Backend:
    options = checks.server_options(pool, server)
    address = server.word(2 if server.words[0] == "server" else 3)
    target = target_of(address)
    if ":" not in address and listener.binds:  # without a port, a server gets the one that the client used
        target = target._replace(port=listener.binds[0].port)
    backend = Backend(server.word(1), target, server.file, server.line, backup="backup" in options)
    backend.enabled = "disabled" not in options and options.get("weight", Setting("1")).value != "0"
    backend.check = checks.effective(pool, server, options, target.port)
    header = next((setting for name, setting in options.items() if name.startswith("send-proxy")), None)
    backend.proxy_protocol = Setting(True, header.file, header.line) if header else None
    backend.shuts_down_sessions = options.get("on-marked-down", Setting("")).value == "shutdown-sessions"
    if backend.shuts_down_sessions or _keeps_alive(pool, listener):
        backend.closes_sessions = True
    elif pool.complete:
        backend.closes_sessions = False
    limit = options.get("maxconn")
    if limit and limit.value.isdecimal() and int(limit.value):
        backend.max_connections = Setting(int(limit.value), limit.file, limit.line)
    return backend


def _keeps_alive(pool: Proxy, listener: Listener) -> bool:
    option, idle = pool.last("option srvtcpka", "option tcpka", "no option srvtcpka"), pool.last("srvtcpka-idle")
    if not option or option.words[0] == "no":
        return False
    word = idle.word(1) if idle else str(_SYSTEM_KEEPALIVE)
    first_probe = int(word) if word.isdecimal() else syntax.seconds(word) or _SYSTEM_KEEPALIVE
    return first_probe < (listener.idle_timeout.value if listener.idle_timeout else math.inf)


def _mode(front: Proxy | None, pool: Proxy, servers: list[Statement]) -> Setting[str] | None:
    sides = [front, pool] if front else [pool]
    modes = [side.last("mode") for side in sides]
    for mode in modes:
        if mode and mode.word(1) == "http":
            return mode.setting("http")
    for bind in front.find("bind") if front else []:
        if "ssl" in bind.words[2:]:
            return bind.setting("tls")
    for server in servers:
        if wrapped := checks.server_options(pool, server).get("ssl"):
            return Setting("tls", wrapped.file, wrapped.line)
    if modes[-1]:  # HAProxy refuses an HTTP frontend on a TCP backend
        return modes[-1].setting("tcp")
    return Setting("tcp") if pool.complete else None


def _timeout(proxy: Proxy, name: str) -> Setting[float] | None:
    statement = proxy.last(f"timeout {name}", _OLD_TIMEOUTS.get(name, f"timeout {name}"))
    if not statement:
        return Setting(math.inf) if proxy.complete else None
    seconds = syntax.seconds(statement.words[-1])
    return None if seconds is None else statement.setting(seconds or math.inf)


def _idle_timeout(front: Proxy | None, pool: Proxy) -> Setting[float] | None:
    """`timeout tunnel` replaces both others, unless it is 0. Where only one side shows, its timeout is an upper
    bound."""
    if (tunnel := pool.last("timeout tunnel")) and syntax.seconds(tunnel.word(2)) != 0:
        return _timeout(pool, "tunnel")
    client = _timeout(front, "client") if front else None
    sides = [side for side in (client, _timeout(pool, "server")) if side]
    shortest = min(sides, key=lambda side: side.value, default=None)
    return shortest if shortest and (shortest.line or client) else None


def _redispatch(pool: Proxy) -> Setting[bool] | None:
    option, retries = pool.last("option redispatch", "no option redispatch", "redispatch"), pool.last("retries")
    if retries and retries.word(1) == "0":
        return retries.setting(False)
    if not option:
        return Setting(False) if pool.complete else None
    if option.words[0] == "no" or option.word(2) == "0":
        return option.setting(False)
    # `option redispatch N` changes the server on every Nth retry, so there must be that many.
    tries = int(retries.word(1)) if retries and retries.word(1).isdecimal() else 3
    return option.setting(not option.word(2).isdecimal() or int(option.word(2)) <= tries)
