from tests.support.cases import fires, spares, table
from tests.support.world import API, CP, HAPROXY, IP, LB, OK, REFUSED, SILENT

HTTPCHK, TLS = "    option httpchk GET /readyz\n", " check-ssl verify none"
CP3 = f"    server cp3 {IP['cp3']}:6443\n"
CP2 = f"    server cp2 {IP['cp2']}:6443\n"


def tcp(w):
    return w.haproxy(HTTPCHK).haproxy(TLS)


def runtime(w, row, **values):
    for host in LB:
        w.hosts[host]["daemons"][0]["runtime"]["proxies"][row].update(values)
    return w


def no_socket(w):
    return w.set(LB, "daemons", 0, "runtime", None)


def no_authorization_mode(w):
    for host in CP:
        argv = w.process(host, API)["argv"]
        argv[:] = [word for word in argv if not word.startswith("--authorization-mode=")]
    return no_socket(w).set(CP, "apiserver", "anonymous_status", None)


def anonymous_off(w):
    return no_socket(w).flag(CP, API, "anonymous-auth", "false").set(CP, "apiserver", "anonymous_status", 401)


def stranger(w, address, outcome):
    w.haproxy(CP3, f"{CP3}    server old {address}:6443\n")
    return w.set(LB, "daemons", 0, "reached", f"{address}:6443", outcome)


def without_lb2(w):
    del w.hosts["lb2"]
    return w


def refused_by_haproxy(w):
    return w.set(
        "lb2", "daemons", 0, "config_test", {"ok": False, "message": "unknown keyword", "file": HAPROXY, "line": 5}
    )


def retired_balancer(w):
    w.haproxy("    bind ", "    disabled\n    bind ")
    for host in LB:
        del w.hosts[host]["daemons"][1]
    return w


def forbids(w, readyz):
    """cp1 answers 403 to anonymous clients, and so to the check."""
    w.set("cp1", "apiserver", "anonymous_status", 403).set("cp1", "apiserver", "readyz", "status", readyz)
    return runtime(w, "apiservers/cp1", check_code="403")


RETIRED = f"listen old\n    disabled\n    bind :7443\n{CP3}"
TERMINATING = "listen browser\n    bind :443 ssl crt /x.pem\n" + "".join(
    f"    server {n} {IP[n]}:6443 ssl check\n" for n in CP
)

CASES = [
    fires("lb-config-invalid", "the daemon's test fails", refused_by_haproxy, on="lb2", at="mode tcp"),
    fires(
        "lb-config-invalid",
        "no test could run, and a time is wrong",
        lambda w: w.set(LB, "daemons", 0, "config_test", {"skipped": "a pod"}).haproxy("client 1h", "client 1 hour"),
        at="1 hour",
    ),
    spares(
        "lb-config-invalid", "the daemon accepts what we would not", lambda w: w.haproxy("client 1h", "client 1 hour")
    ),
    fires(
        "lb-config-invalid",
        "no test could run, and a port is too high",
        lambda w: w.set(LB, "daemons", 0, "config_test", {"skipped": "a pod"}).haproxy("12:6443", "12:66443"),
        says="66443 is no port",
    ),
    fires("lb-disabled", "the frontend", lambda w: w.haproxy("    bind ", "    disabled\n    bind "), at="disabled"),
    fires("lb-disabled", "the backend", lambda w: w.haproxy(HTTPCHK, f"{HTTPCHK}    disabled\n"), at="disabled"),
    fires("lb-disabled", "inherited", lambda w: w.haproxy("    mode tcp", "    mode tcp\n    disabled"), at="disabled"),
    spares("lb-disabled", "an old listener beside the one in use", lambda w: w.haproxy(CP3, CP3 + RETIRED)),
    spares("lb-disabled", "left on a host with no VIP", retired_balancer),
    fires("lb-not-running", "stopped", lambda w: w.set("lb2", "daemons", 0, "running", False), on="lb2"),
    spares("lb-not-running", "keepalived is what stopped", lambda w: w.set("lb2", "daemons", 1, "running", False)),
    fires(
        "lb-not-passthrough",
        "inherited HTTP mode",
        lambda w: w.haproxy("mode tcp", "mode http"),
        at="mode http",
        severity="critical",
    ),
    fires("lb-not-passthrough", "nginx ends TLS", lambda w: w.nginx(listen="6443 ssl"), at="ssl"),
    fires(
        "lb-not-passthrough",
        "beside a passthrough",
        lambda w: w.haproxy("listen stats", f"{TERMINATING}listen stats"),
        severity="warning",
    ),
    spares(
        "lb-not-passthrough",
        "HTTP in defaults, overridden",
        lambda w: (
            w.haproxy("mode tcp", "mode http")
            .haproxy(HTTPCHK, f"{HTTPCHK}    mode tcp\n")
            .haproxy("*:6443\n", "*:6443\n mode tcp\n")
        ),
    ),
    fires(
        "lb-proxy-protocol",
        "from default-server",
        lambda w: w.haproxy("default-server", "default-server send-proxy-v2"),
        at="send-proxy",
    ),
    fires("lb-proxy-protocol", "nginx", lambda w: w.nginx("proxy_protocol on;"), at="proxy_protocol"),
    spares("lb-proxy-protocol", "only accepted", lambda w: w.haproxy("*:6443", "*:6443 accept-proxy")),
    fires(
        "lb-check-missing",
        "one server opts out",
        lambda w: w.haproxy(CP3, CP3[:-1] + " no-check\n"),
        at="cp3",
        says="never checks cp3",
    ),
    spares("lb-check-missing", "tracks another", lambda w: w.haproxy(CP3, CP3[:-1] + " no-check track other/cp3\n")),
    spares("lb-check-missing", "nginx", lambda w: w.nginx()),
    fires("lb-check-tcp", "connect only", tcp, on="lb1 lb2", says="TCP connect"),
    fires("lb-check-tcp", "handshake only", lambda w: w.haproxy(HTTPCHK), says="TLS handshake"),
    spares(
        "lb-check-tcp",
        "httpchk in defaults",
        lambda w: w.haproxy(HTTPCHK).haproxy("defaults\n", f"defaults\n{HTTPCHK}"),
    ),
    fires(
        "lb-check-ssl-hello",
        "after httpchk",
        lambda w: w.haproxy(TLS).haproxy(HTTPCHK, f"{HTTPCHK} option ssl-hello-chk\n"),
        at="ssl-hello",
        severity="warning",
    ),
    fires(
        "lb-check-ssl-hello", "inside TLS", lambda w: w.haproxy(HTTPCHK, " option ssl-hello-chk\n"), severity="critical"
    ),
    spares("lb-check-ssl-hello", "before httpchk", lambda w: w.haproxy(HTTPCHK, f" option ssl-hello-chk\n{HTTPCHK}")),
    fires("lb-check-plaintext", "no check-ssl", lambda w: w.haproxy(TLS), at="httpchk"),
    spares("lb-check-plaintext", "a sidecar's port", lambda w: w.haproxy(TLS, " port 3990")),
    spares(
        "lb-check-plaintext",
        "http-check connect ssl",
        lambda w: w.haproxy(TLS).haproxy(HTTPCHK, f"{HTTPCHK} http-check connect ssl\n"),
    ),
    fires("lb-check-not-readyz", "/healthz", lambda w: w.haproxy("/readyz", "/healthz"), at="/healthz"),
    fires(
        "lb-check-not-readyz",
        "accepts 401",
        lambda w: w.haproxy(HTTPCHK, f"{HTTPCHK} http-check expect rstatus ^(200|401)\n"),
        says="401",
    ),
    spares(
        "lb-check-not-readyz",
        "http-check send",
        lambda w: w.haproxy(HTTPCHK, " option httpchk\n http-check send meth GET uri /readyz?verbose\n"),
    ),
    fires("lb-check-rejected", "anonymous off", anonymous_off, says="anonymous access is off"),
    fires("lb-check-rejected", "AlwaysAllow is the default", no_authorization_mode, says="anonymous access is off"),
    fires(
        "lb-check-rejected",
        "AlwaysAllow turns it off",
        lambda w: (
            no_socket(w)
            .flag(CP, API, "authorization-mode", "RBAC,AlwaysAllow")
            .set(CP, "apiserver", "anonymous_status", None)
        ),
        says="anonymous access is off",
    ),
    fires("lb-check-rejected", "OPTIONS", lambda w: no_socket(w).haproxy("GET /readyz", "/readyz"), says="403"),
    fires(
        "lb-check-rejected",
        "a bad client certificate",
        lambda w: runtime(w.haproxy(TLS, f"{TLS} crt /c.pem"), "apiservers/cp1", check_code="401"),
    ),
    spares(
        "lb-check-rejected",
        "accepts 401",
        lambda w: anonymous_off(w).haproxy(HTTPCHK, f"{HTTPCHK} http-check expect status 200,401\n"),
    ),
    spares("lb-check-rejected", "a client certificate", lambda w: anonymous_off(w).haproxy(TLS, f"{TLS} crt /c.pem")),
    fires("lb-check-rejected", "a ready API server forbids it", lambda w: forbids(w, 200), says="403 from cp1"),
    spares("lb-check-rejected", "an API server that starts forbids admin.conf too", lambda w: forbids(w, 403)),
    spares("lb-check-rejected", "an API server that starts tells system:masters so", lambda w: forbids(w, 500)),
    spares("lb-check-rejected", "it has started since", lambda w: runtime(w, "apiservers/cp1", check_code="403")),
    spares("lb-check-rejected", "RBAC allows more", lambda w: w.haproxy("GET /readyz", "/readyz")),
    fires("lb-check-slow", "32 s", lambda w: w.haproxy("inter 2s", "inter 16000"), at="inter", actual="32 s"),
    spares("lb-check-slow", "30 s", lambda w: w.haproxy("inter 2s fall 2", "inter 10s fall 3")),
    spares("lb-check-slow", "fastinter", lambda w: w.haproxy("inter 2s fall 2", "inter 20s fastinter 1s fall 5")),
    fires("lb-idle-timeout", "30 s", lambda w: w.haproxy("server 1h", "server 30000"), at="30000", severity="critical"),
    fires("lb-idle-timeout", "31 s", lambda w: w.haproxy("client 1h", "client 31s"), severity="warning"),
    fires(
        "lb-idle-timeout",
        "a short tunnel",
        lambda w: w.haproxy(HTTPCHK, f"{HTTPCHK} timeout tunnel 10s\n"),
        at="tunnel",
    ),
    fires("lb-idle-timeout", "nginx counts seconds", lambda w: w.nginx("proxy_timeout 3;"), actual="3 s"),
    spares("lb-idle-timeout", "5 min", lambda w: w.haproxy("1h", "5m")),
    spares(
        "lb-idle-timeout",
        "a long tunnel",
        lambda w: w.haproxy("1h", "5s").haproxy(HTTPCHK, f"{HTTPCHK} timeout tunnel 1h\n"),
    ),
    spares("lb-idle-timeout", "unset", lambda w: w.haproxy("timeout client 1h").haproxy("timeout server 1h")),
    spares(
        "lb-idle-timeout",
        "from a variable",
        lambda w: w.haproxy("server 1h", 'server "${IDLE}"').haproxy("client 1h", 'client "${IDLE}"'),
        unknown=True,
    ),
    fires("lb-no-retry", "no redispatch", lambda w: w.haproxy("option redispatch 1")),
    fires("lb-no-retry", "no retries", lambda w: w.haproxy("retries 3", "retries 0"), at="retries 0"),
    fires("lb-no-retry", "nginx's default connect timeout", lambda w: w.nginx(), says="1 min"),
    spares(
        "lb-no-retry",
        "3 s and plain redispatch",
        lambda w: w.haproxy("connect 1s", "connect 3s").haproxy("redispatch 1", "redispatch"),
    ),
    fires(
        "lb-single-backend",
        "commented out and disabled",
        lambda w: w.haproxy(CP2, f"#{CP2}").haproxy(CP3, CP3[:-1] + " disabled\n"),
        at="cp1",
    ),
    fires("lb-single-backend", "one host thrice", lambda w: w.haproxy(IP["cp2"], IP["cp1"]).haproxy(IP["cp3"], "cp1")),
    spares("lb-single-backend", "two", lambda w: w.haproxy(CP3)),
    fires("lb-backend-missing", "cp3", lambda w: w.haproxy(CP3, hosts="lb2"), on="lb2", says="cp3"),
    fires(
        "lb-backend-missing", "left in maintenance", lambda w: runtime(w, "apiservers/cp3", status="MAINT"), says="cp3"
    ),
    spares("lb-backend-missing", "listed by name", lambda w: w.haproxy(IP["cp3"], "cp3.example.com")),
    spares(
        "lb-backend-missing",
        "a name that cannot be placed",
        lambda w: w.haproxy(IP["cp3"], "third.example.com"),
        unknown=True,
    ),
    fires("lb-backend-stale", "no such node", lambda w: stranger(w, "192.0.2.99", SILENT), at="old"),
    fires("lb-backend-stale", "a worker", lambda w: stranger(w, IP["w1"], REFUSED), says="w1 has no API server"),
    spares("lb-backend-stale", "something answers", lambda w: stranger(w, "192.0.2.99", OK), unknown=True),
    spares("lb-backend-stale", "a node outside the inventory", lambda w: w.power_off("cp3").hosts.pop("cp3")),
    fires(
        "lb-backend-down",
        "a firewall",
        lambda w: w.set("lb2", "daemons", 0, "reached", f"{IP['cp1']}:6443", SILENT),
        on="lb2",
        caused_by=None,
    ),
    fires("lb-backend-down", "its host is down", lambda w: w.power_off("cp3"), at="cp3", caused_by="host-down"),
    spares(
        "lb-backend-down",
        "our own probe gets 401",
        lambda w: w.set(LB, "daemons", 0, "reached", f"{IP['cp1']}:6443", {**OK, "status": 401}),
    ),
    fires(
        "lb-dead-sessions",
        "nothing closes them",
        lambda w: w.haproxy(" on-marked-down shutdown-sessions"),
        severity="info",
    ),
    spares(
        "lb-dead-sessions",
        "TCP keep-alive",
        lambda w: w.haproxy(" on-marked-down shutdown-sessions").haproxy(
            HTTPCHK, f"{HTTPCHK} option srvtcpka\n srvtcpka-idle 10s\n"
        ),
    ),
    fires("lb-sticky", "source", lambda w: w.haproxy(HTTPCHK, f"{HTTPCHK} balance source\n"), at="source"),
    fires(
        "lb-sticky", "nginx", lambda w: w.nginx(upstream=f"hash $remote_addr;\nserver {IP['cp1']}:6443;\n"), at="hash"
    ),
    spares("lb-sticky", "leastconn", lambda w: w.haproxy(HTTPCHK, f"{HTTPCHK} balance leastconn\n")),
    fires("lb-maxconn", "81%", lambda w: runtime(w, "kubernetes/FRONTEND", scur="81", slim="100"), actual="81%"),
    fires(
        "lb-maxconn", "too few for the nodes", lambda w: w.haproxy("global\n", "global\n maxconn 7\n"), at="maxconn 7"
    ),
    spares("lb-maxconn", "80%", lambda w: runtime(w, "kubernetes/FRONTEND", scur="80", slim="100")),
    fires("lb-single-instance", "no peer", without_lb2, on="lb1"),
    fires(
        "lb-single-instance",
        "the peer's keepalived is stopped",
        lambda w: w.set("lb2", "daemons", 1, "running", False),
        on="lb1",
    ),
    fires(
        "lb-single-instance",
        "the endpoint is a load balancer's own address",
        lambda w: w.client("w1", f"{IP['lb2']}:6443"),
        on="lb2",
    ),
    spares("lb-single-instance", "the peer could not be read", lambda w: w.unreachable("lb2"), unknown=True),
    spares("lb-single-instance", "a cloud load balancer", lambda w: without_lb2(w).hosts.pop("lb1"), unknown=True),
    fires(
        "lb-peers-differ",
        "lb2 lacks one",
        lambda w: w.haproxy(CP3, hosts="lb2"),
        on="lb2",
        caused_by="lb-backend-missing",
    ),
    spares(
        "lb-peers-differ",
        "by name and in another order",
        lambda w: w.haproxy(CP2 + CP3, CP3 + CP2.replace(IP["cp2"], "cp2"), hosts="lb2"),
    ),
    fires(
        "lb-not-reloaded",
        "edited",
        lambda w: w.set("lb1", "files", HAPROXY, "modified", w.now.timestamp() + 60),
        on="lb1",
    ),
    spares(
        "lb-not-reloaded",
        "within the clocks' grain",
        lambda w: w.set("lb1", "files", HAPROXY, "modified", w.hosts["lb1"]["daemons"][0]["loaded_at"] + 1),
    ),
    fires("lb-passive-only", "nginx", lambda w: w.nginx(), severity="info"),
    spares("lb-passive-only", "NGINX Plus", lambda w: w.nginx("health_check;")),
]

test_rule = table(CASES)


def test_other_services_are_left_alone(world):
    web = "listen web\n bind :443\n mode http\n balance source\n timeout server 5s\n"
    world.haproxy(
        "listen stats",
        f"{web} server cp1 {IP['cp1']}:443\nlisten other_cluster\n bind :7443\n server a 198.51.100.1:6443\n"
        "listen stats",
    )
    assert {finding["severity"] for finding in world.report()["findings"]} == {"info"}


def test_an_unusual_port_is_found_by_its_backends(world):
    world.haproxy(":6443", ":9999").haproxy("apiservers", "pool").haproxy("kubernetes", "front").haproxy("1h", "5s")
    assert "lb-idle-timeout" in {
        finding["rule"] for finding in world.flag(CP, API, "secure-port", "9999").report()["findings"]
    }
