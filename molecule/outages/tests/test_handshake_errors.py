"""The API server counts endless TLS handshake errors."""

import time

import pytest

from lab import faults, logs, playbooks, symptoms
from lab.shell import wait_until

ALL_UP = {"cp1": "UP", "cp2": "UP", "cp3": "UP"}
ALL_DOWN = dict.fromkeys(ALL_UP, "DOWN")


def wait_for_more_errors(number=6):
    before = symptoms.handshake_errors("cp1")
    wait_until("handshake errors rise", lambda: symptoms.handshake_errors("cp1") >= before + number, timeout=30)


@pytest.mark.soak
def test_a_tcp_check_is_silent_and_keeps_an_unready_server(inject, on):
    inject("tcp-check")
    before = symptoms.handshake_errors("cp1")
    audit = playbooks.audit()
    assert audit.causes == {"lb-check-tcp"}, audit.output
    assert audit.code == 0
    assert audit.report["verdict"] == "warn"
    # HAProxy resets its connection before the API server has begun a handshake.
    assert symptoms.handshake_errors("cp1") <= before + 1

    inject("member-down:cp3")
    symptoms.wait_for_api("cp3", ready=False)
    symptoms.wait_for_backends(**ALL_UP)


def test_ssl_hello_chk(inject, on, diagnosed):
    inject("ssl-hello-check")
    with logs.verbose("cp1"):
        wait_for_more_errors(10)
    symptoms.wait_for_backends(**ALL_UP)
    audit = playbooks.audit()
    assert audit.causes == {"lb-check-ssl-hello"}, audit.output
    finding = audit.findings("lb-check-ssl-hello", "lb1")[0]
    assert "ssl-hello-chk" in on("lb1").file(finding["file"]).content_string.splitlines()[finding["line"] - 1]
    (errors,) = audit.findings("api-handshake-errors", "cp1")
    assert errors["caused_by"] == "lb-check-ssl-hello"
    assert "lb1" in errors["message"]
    (candidate,) = diagnosed(audit, "lb-check-ssl-hello")["candidates"]
    assert "192.0.2.21 is lb1, and lb1 checks with ssl-hello-chk every 2 s, which is this rate" in candidate["evidence"]


@pytest.mark.soak
def test_errors_that_have_stopped_are_not_reported():
    with faults.injected("ssl-hello-check"):
        wait_for_more_errors()
    assert not playbooks.audit().findings("api-handshake-errors")


@pytest.mark.soak
def test_errors_from_an_unknown_source(on):
    poke = "for i in $(seq 400); do (exec 3<>/dev/tcp/192.0.2.11/6443; sleep 0.1); done"
    on("w1").run_expect([0], "systemd-run --unit poke bash -c %s", poke.replace("$", "$$"))
    try:
        time.sleep(6)
        audit = playbooks.audit()
    finally:
        on("w1").run("systemctl stop poke")
    (errors,) = audit.findings("api-handshake-errors")
    assert errors["host"] == "cp1"
    assert errors["caused_by"] is None


@pytest.mark.soak
def test_http_without_tls(inject, diagnosed):
    inject("plaintext-check")
    with logs.verbose("cp1"):
        wait_for_more_errors()
    symptoms.wait_for_backends(**ALL_DOWN)
    audit = playbooks.audit()
    assert audit.code == 2, audit.output
    assert audit.causes == {"lb-check-plaintext"}, audit.output
    for rule in ("api-handshake-errors", "lb-backend-down", "endpoint-unreachable"):
        assert {finding["caused_by"] for finding in audit.findings(rule)} == {"lb-check-plaintext"}
    assert diagnosed(audit, "lb-check-plaintext")["signature"] == "handshake-not-tls"


@pytest.mark.soak
def test_an_https_check_with_anonymous_access_off(inject):
    inject("anonymous-off:cp2")
    symptoms.wait_for_api("cp2", ready=True)
    symptoms.wait_for_backends(cp2="DOWN")
    audit = playbooks.audit()
    # A leader exits while its API server restarts, and the kubelet may not have started it again yet.
    assert audit.causes - {"leader-candidate-down"} == {"lb-check-rejected", "manifest-drift"}, audit.output
    assert "401 from cp2" in audit.findings("lb-check-rejected", "lb1")[0]["message"]
    assert not audit.findings("api-not-ready")


@pytest.mark.soak
def test_a_check_with_the_default_method(inject):
    inject("options-check")
    symptoms.wait_for_backends(**ALL_DOWN)
    audit = playbooks.audit()
    assert audit.causes == {"lb-check-rejected"}, audit.output
    assert audit.findings("lb-check-rejected")[0]["actual"] == "403 for OPTIONS /readyz"


@pytest.mark.soak
def test_a_slow_check_of_healthz(inject):
    inject("healthz-check")
    assert playbooks.audit().causes == {"lb-check-not-readyz", "lb-check-slow"}


@pytest.mark.soak
def test_no_check_at_all(inject):
    inject("no-check")
    symptoms.wait_for_backends(cp1="no check")
    assert playbooks.audit().causes == {"lb-check-missing"}


@pytest.mark.soak
def test_a_repeated_etcd_endpoint_does_no_visible_harm(inject):
    inject("etcd-servers-repeated:cp2")
    symptoms.wait_for_api("cp2", ready=True)
    symptoms.wait_for_backends(**ALL_UP)
    audit = playbooks.audit()
    assert audit.causes == {"api-etcd-servers"}, audit.output
    assert "repeats 192.0.2.11:2379" in audit.findings("api-etcd-servers", "cp2")[0]["message"]
