"""The health check that HAProxy really sends to one server."""

from __future__ import annotations

import re
from collections.abc import Iterator

from ..._formats.source import Setting
from ..model import STATUSES, Check
from . import syntax
from .sections import Proxy, Statement

TYPES = [
    f"option {name}"
    for name in """httpchk ssl-hello-chk tcp-check external-check smtpchk ldap-check mysql-check pgsql-check
    redis-check spop-check""".split()
]
TAKES_VALUE = frozenset(
    """addr agent-addr agent-inter agent-port agent-send alpn ca-file cc check-alpn check-pool-conn-name check-proto
    check-sni ciphers ciphersuites client-sigalgs cookie crl-file crt curves downinter error-limit fall fastinter guid
    hash-key healthcheck id idle-ping init-addr init-state inter interface ktls log-bufsize log-proto max-reuse maxconn
    maxqueue minconn namespace npn observe on-error on-marked-down on-marked-up pool-conn-name pool-low-conn
    pool-max-conn pool-purge-delay port proto proxy-v2-options quic-cc-algo redir resolve-net resolve-opts
    resolve-prefer resolvers rise shard sigalgs slowstart sni socks4 source ssl-max-ver ssl-min-ver tcp-md5sig tcp-ut
    track usesrc verify verifyhost weight ws""".split()
)

Options = dict[str, Setting[str]]


def keywords(statement: Statement) -> Iterator[tuple[int, str]]:
    """The options on a server's or a `default-server` line, with their positions."""
    at = {"default-server": 1, "server": 3, "server-template": 4}[statement.words[0]]
    while at < len(statement.words):
        yield at, statement.words[at]
        at += 1 + (statement.words[at] in TAKES_VALUE)


def server_options(proxy: Proxy, server: Statement) -> Options:
    """A server's keywords, on top of the `default-server` lines above it."""
    above = proxy.inherited("default-server") + [s for s in proxy.find("default-server") if s.line < server.line]
    options: Options = {}
    for statement in (*above, server):
        for at, word in keywords(statement):
            if word.startswith("no-send-proxy"):
                options = {name: value for name, value in options.items() if not name.startswith("send-proxy")}
            options.pop({"enabled": "disabled"}.get(word, word.removeprefix("no-")), None)
            options.pop(f"no-{word}", None)
            options[word] = statement.setting(statement.word(at + 1) if word in TAKES_VALUE else "")
    return options


def effective(proxy: Proxy, server: Statement, options: Options, port: int | None) -> Check | None:
    if "track" in options:
        return Check(server.setting("custom"))
    if "check" not in options:
        return Check(server.setting("none")) if proxy.complete or "no-check" in options else None
    if "healthcheck" in options:  # from 3.4: a section of that name replaces the proxy's check
        return None
    chosen = proxy.last(*TYPES)
    style = chosen.words[1] if chosen else "tcp-check"
    if (not chosen and not proxy.complete) or (style == "httpchk" and _depends_on_version(proxy)):
        return None
    rules = proxy.rules("tcp-check") if chosen and style == "tcp-check" else []
    if style == "httpchk":
        rules = _http_rules(proxy)
        style = style if _steps(rules, "httpchk", "send") else "tcp-check"
    connect = next((rule for rule in rules if rule.word(1) == "connect"), None)

    inherits_tls = "ssl" in options and not {"port", "addr", "no-check-ssl"} & options.keys()
    tls = "check-ssl" in options or inherits_tls
    if connect:  # an explicit connect takes the server's settings only when it says "default"
        tls = "ssl" in connect.words or (tls and "default" in connect.words)
    if style == "httpchk":
        kind = "https" if tls else "http"
    elif style == "tcp-check" and all(rule.word(1) in ("connect", "comment") for rule in rules):
        kind = "tls" if tls else "tcp"
    else:
        kind = "ssl-hello" if style == "ssl-hello-chk" else "custom"

    check = Check((chosen or server).setting(kind), tls=tls, authenticated="crt" in options)
    given = {name: setting.value for name, setting in options.items()}
    check.certificate, check.server_name = (
        given.get("crt"),
        (connect and connect.after("sni")) or given.get("check-sni"),
    )
    check.authority = given.get("ca-file") if given.get("verify") != "none" else None
    check_port = (connect and connect.after("port")) or options.get("port", Setting("")).value
    check.port = int(check_port) if check_port.isdecimal() and int(check_port) != port else None
    _add_timing(check, options, complete=proxy.complete)
    if style == "httpchk":
        _add_request(check, rules)
    return check


def _http_rules(proxy: Proxy) -> list[Statement]:
    """From 2.2, `option httpchk` and the `http-check` rules are one set: a section with either inherits neither."""
    return proxy.rules("http-check", begun_by="httpchk")


def _steps(rules: list[Statement], *names: str) -> list[Statement]:
    return [rule for rule in rules if rule.word(1) in names]


def _depends_on_version(proxy: Proxy) -> bool:
    """Before 2.2 the request and `http-check expect`, the only rule there was, were inherited each by itself."""
    written = proxy.inherited("http-check") + proxy.find("http-check")
    if _steps(written, "connect", "send"):
        return False
    rules = _http_rules(proxy)
    expects = _steps(rules, "expect")
    return not _steps(rules, "httpchk") or (not expects and _accepts(_steps(written, "expect")[-1:]) != _accepts([]))


def _add_timing(check: Check, options: Options, *, complete: bool) -> None:
    inter = options.get("inter", Setting("2s") if complete else None)
    fall = options.get("fall", Setting("3")).value
    interval = syntax.seconds(inter.value) if inter else None
    if inter and interval is not None and fall.isdecimal():
        check.interval = Setting(interval, inter.file, inter.line)
        fast = syntax.seconds(options.get("fastinter", inter).value)
        check.detection = interval + (int(fall) - 1) * (interval if fast is None else fast)


def _add_request(check: Check, rules: list[Statement]) -> None:
    arguments = [word for option in _steps(rules, "httpchk") for word in option.words[2:]]
    method, path = (["OPTIONS", *arguments, "/"] if len(arguments) <= 1 else arguments)[:2]
    sends = _steps(rules, "send")
    if sends:
        method, path = sends[0].after("meth") or method, sends[0].after("uri") or path
    check.method, check.path = method.upper(), path
    check.headers = dict(re.findall(r"\\r\\n([\w-]+): ?(.*?)(?=\\r|$)", " ".join(arguments[2:])))
    for send in sends[:1]:
        check.headers.update(
            {send.word(at + 1): send.word(at + 2) for at, word in enumerate(send.words) if word == "hdr"}
        )
    check.authenticated |= any(
        "authorization" in " ".join(line.words).lower() for line in _steps(rules, "httpchk", "send")
    )
    check.accepts = _accepts(_steps(rules, "expect"))


def _accepts(expects: list[Statement]) -> list[int]:
    return [
        status for status in STATUSES if (all(_passes(rule, status) for rule in expects) if expects else status < 400)
    ]


def _passes(expect: Statement, status: int) -> bool:
    tests = ("status", "rstatus", "string", "rstring")
    written = next((word for word in expect.words[2:] if word.removeprefix("!") in tests), "")
    match = written.removeprefix("!")
    pattern, body = expect.after(written), {200: "ok", 401: "Unauthorized", 403: "Forbidden"}.get(status, "failed")
    if match == "status":
        ranges = re.findall(r"(\d{3})(?:-(\d{3}))?", pattern) or [("200", "")]  # a variable or a placeholder
        found = any(int(low) <= status <= int(high or low) for low, high in ranges)
    elif match:
        try:
            found = bool(re.search(pattern, str(status) if match == "rstatus" else body))
        except re.error:
            found = status == STATUSES[0]
    else:
        return True  # a test of a header says nothing about the status
    return found != ("!" in expect.words or written != match)
