"""Ranking, confirming and clearing."""

import pytest

from plugins.plugin_utils._common.errors import QuorateError
from plugins.plugin_utils._findings import policy
from tests.support import logs
from tests.support.logs import ELECTION, HANDSHAKE, LIST, SNI, diagnose, klog, repeated, seen_live, syslog, zap
from tests.support.world import API, HAPROXY, LB, PKI

NOT_FOUND = repeated('node "cp1" not found', 1, level="E")
MALFORMED = r'malformed HTTP response "\x15\x03\x01\x00\x02\x02"'


def only(lines, world=None, **options):
    (found,) = diagnose(lines, world, **options)["diagnoses"]
    return found


def tcp_check(world):
    return world.haproxy("option httpchk GET /readyz").haproxy(" check-ssl verify none")


def test_the_tally():
    found = only(repeated(HANDSHAKE, end=60) + repeated(HANDSHAKE.replace(".21", ".22"), 4, end=60))
    assert found["count"] == 47
    assert found["per_minute"] == 46
    assert (found["first"], found["last"]) == tuple(f"{logs.at(second):%Y-%m-%dT%H:%M:%SZ}" for second in (0, 60))
    assert [(s["address"], s["count"], s["interval"]) for s in found["sources"]] == [
        ("192.0.2.21", 31, 2),
        ("192.0.2.22", 16, 4),
    ]
    assert found["status"] == "suspected"
    assert found["harmless"] is True
    assert found["causes"] == ["lb-check-tcp"]
    assert "check interval" in found["candidates"][0]["evidence"]


def test_one_quiet_line_ranks_above_the_loud_ones_that_follow_from_it():
    lines = [*NOT_FOUND, *repeated(HANDSHAKE), *repeated(LIST, 1, level="E"), klog(SNI, 5, level="F")]
    ranked = [(found["signature"], found["follows"]) for found in diagnose(lines)["diagnoses"]]
    assert ranked[0] == ("sni-file-missing", None)
    assert ranked[1:] == [
        ("endpoint-failing", "sni-file-missing"),
        ("handshake-eof", None),
        ("node-not-found", "endpoint-failing"),
    ]


def test_a_fault_that_is_over_ranks_below_one_that_goes_on():
    old = repeated("x509: certificate has expired or is not yet valid", start=-9000, end=-8000)
    first, second = diagnose([*old, *repeated(LIST)])["diagnoses"]
    assert first["signature"] == "endpoint-failing"
    assert first["follows"] is None
    assert second["stopped"] is True


def test_the_source_and_the_rate_confirm_a_tcp_check(world):
    (candidate,) = only(repeated(HANDSHAKE), tcp_check(world))["candidates"]
    assert candidate["evidence"] == "192.0.2.21 is lb1, and lb1 checks by TCP every 2 s, which is this rate"
    assert candidate["state"] == "confirmed"
    assert len(candidate["findings"]) == 1


@pytest.mark.parametrize(
    ("source", "checks_so", "state"),
    [("192.0.2.21", False, "cleared"), ("192.0.2.31", True, "cleared"), ("198.18.0.9", True, "open")],
)
def test_another_source_or_another_check_does_not(world, source, checks_so, state):
    found = only(repeated(HANDSHAKE.replace("192.0.2.21", source)), tcp_check(world) if checks_so else world)
    assert found["candidates"][0]["state"] == state
    assert found["confirmed"] == []


@pytest.mark.parametrize(
    ("lines", "program"),
    [
        ([syslog(line, tag="kubelet") for line in repeated(HANDSHAKE)], None),
        ([klog("Started kubelet", source="kubelet.go:1", pid=77), *repeated(HANDSHAKE, pid=77)], None),
        (repeated(HANDSHAKE), "kubelet"),
    ],
    ids=["by its tag", "by its other lines", "as declared"],
)
def test_a_kubelets_line_never_blames_the_load_balancer(world, lines, program):
    found = only(lines, tcp_check(world), program=program)
    assert found["status"] == "harmless"
    assert found["causes"] == []


def test_an_api_servers_line_beside_a_kubelets_does():
    lines = [klog("Started kubelet", source="kubelet.go:1", pid=77), *repeated(HANDSHAKE, pid=1)]
    assert only(lines)["causes"] == ["lb-check-tcp"]


def test_evidence_tells_candidates_apart(world):
    found = only(repeated("watch ended: unexpected EOF", 20), world.haproxy("1h", "20s"))
    assert [candidate["state"] for candidate in found["candidates"]] == ["confirmed", "cleared", "cleared"]
    assert found["causes"] == found["confirmed"] == ["lb-idle-timeout"]


def test_what_was_not_checked_clears_nothing(world):
    assert only(repeated("watch ended: unexpected EOF", 20), world.unreachable("lb2"))["status"] == "suspected"


def test_a_snapshot_clears_nothing_that_began_after_it(world):
    assert only(repeated(LIST, start=1000, end=1100), world)["status"] == "suspected"


def test_a_missing_file_is_confirmed_only_for_that_file_on_that_host(world):
    world.flag("cp2", API, "tls-sni-cert-key", f"{PKI}/sni.crt,{PKI}/apiserver.key")
    world.set("cp2", "files", f"{PKI}/sni.crt", {"kind": "pem", "missing": True})
    lines = {("cp2", "sni"): True, ("cp1", "sni"): False, ("cp2", "other"): False}
    for (host, name), confirmed in lines.items():
        assert bool(only(syslog(SNI.replace("sni.", f"{name}."), 590, host), world)["confirmed"]) == confirmed


def test_clean_flags_do_not_clear_a_plain_client_of_etcd(world):
    report = seen_live(world, "w1", repeated(MALFORMED, level="E"), "kubelet").report()
    assert report["diagnoses"][0]["causes"] == ["api-etcd-protocol"]
    assert report["verdict"] == "warn"
    assert [policy.failure(report, level) for level in ("critical", "warning")] == [None, "The logs point to 1 fault."]


@pytest.mark.parametrize("lines", [repeated(MALFORMED, end=100), [klog(MALFORMED, 599)]], ids=["over", "once"])
def test_a_live_audit_passes_on_what_is_over_or_rare(world, lines):
    assert seen_live(world, "w1", lines, "kubelet").report()["verdict"] == "pass"


@pytest.mark.parametrize(("written", "confirmed"), [(-60, ["lb-check-tcp"]), (60, [])])
def test_a_file_that_was_written_after_the_last_line_is_not_their_cause(world, written, confirmed):
    tcp_check(world)
    for host in LB:
        world.hosts[host]["files"][HAPROXY]["modified"] = logs.at(written).timestamp()
    (found,) = seen_live(world, "cp1", repeated(HANDSHAKE, end=20)).report()["diagnoses"]
    assert found["confirmed"] == confirmed


def test_a_restart_that_is_over_is_no_fault(world):
    lines = [*repeated(LIST, end=20), *repeated("etcdserver: request timed out", end=20), klog(SNI), *NOT_FOUND[:30]]
    found = seen_live(world, "cp1", lines).report()["diagnoses"]
    assert [(one["stopped"], one["causes"]) for one in found] == [(True, [])] * 4


@pytest.mark.parametrize(
    ("error", "signature", "confirmed"),
    [
        ("connection refused", "etcd-elections", ["etcd-no-quorum"]),
        ("i/o timeout", "etcd-peer-blocked", ["host-down", "etcd-no-quorum", "etcd-member-unhealthy"]),
    ],
)
def test_endless_elections_name_the_peers(world, error, signature, confirmed):
    peers = repeated("prober detected unhealthy status", 5, form=zap, error=f"dial tcp 192.0.2.11:2380: {error}")
    first = diagnose([*repeated(ELECTION, form=zap), *peers], world.lose_quorum())["diagnoses"][0]
    assert first["signature"] == signature
    assert first["confirmed"] == confirmed
    assert "192.0.2.11:2380 (cp1)" in first["meaning"]


@pytest.mark.parametrize(("seconds", "status"), [(0, "harmless"), (10, "harmless"), (300, "suspected")])
def test_elections_that_end(seconds, status):
    lines = [*repeated(ELECTION, end=seconds, form=zap), zap("raft.node: 8e elected leader 8e at term 8", seconds + 1)]
    found = next(one for one in diagnose(lines)["diagnoses"] if one["signature"] == "etcd-elections")
    assert found["status"] == status
    assert found["stopped"] is True
    assert found["affects_verdict"] is False


@pytest.mark.parametrize(("seconds", "causes"), [(6, []), (120, ["etcd-learner-stuck"])])
def test_a_learner_may_take_a_moment(seconds, causes):
    assert only(repeated("etcdserver: can only promote a learner member", end=seconds))["causes"] == causes


def named(signature, lines, world=None):
    return next(one for one in diagnose(lines, world)["diagnoses"] if one["signature"] == signature)


def test_elections_do_not_end_with_another_members_leader_or_with_one_of_many():
    elected, elections = "raft.node: 8e elected leader 8e at term 8", repeated(ELECTION, 10, form=syslog)
    assert named("etcd-elections", [*elections, syslog(elected, 605, "cp2")])["affects_verdict"]
    assert named("etcd-elections", [*elections, *repeated(elected, 10, 1, 601, form=syslog)])["affects_verdict"]


def test_another_programs_excerpt_does_not_stop_an_error():
    assert named("etcd-elections", [*repeated(ELECTION, end=60, form=zap), *NOT_FOUND[500:]])["affects_verdict"]


@pytest.mark.parametrize(("revived", "stopped"), [("cp1", True), ("cp2", False)])
def test_a_server_is_down_until_haproxy_says_that_it_is_up(revived, stopped):
    lines = [
        syslog("Server api/cp1 is DOWN, reason: Layer7 wrong status, code: 401", tag="haproxy"),
        syslog(f"Server api/{revived} is UP, reason: Layer7 check passed", 20, tag="haproxy"),
        syslog("api api/<NOSRV>", 20 if stopped else 600, tag="haproxy"),
    ]
    assert named("check-rejected", lines)["stopped"] is stopped


@pytest.mark.parametrize(("address", "confirmed"), [("192.0.2.13", True), ("192.0.2.12", False), ("10.9.9.9", False)])
def test_only_a_finding_about_the_peer_that_is_named_confirms(world, address, confirmed):
    lines = repeated(f"health check for peer a could not connect: dial tcp {address}:2380: i/o timeout")
    assert bool(only(lines, world.stop_etcd("cp3"))["confirmed"]) == confirmed


def test_a_rule_that_only_explains_is_named_only_where_it_is_found(world):
    assert only(NOT_FOUND, world)["candidates"] == []
    assert only(NOT_FOUND, world.node("cp1", ready=False))["confirmed"] == ["node-not-ready"]


def test_frequent_errors_that_no_signature_matches_in_a_whole_log():
    often = [klog(f'"Cannot mount" pod="a/web-{name}" tries={n}', n, "E") for n, name in enumerate("uvwxyz")]
    lines = [
        *often,
        klog("rare", level="E"),
        *repeated("an error, at info" * 20),
        *repeated("it broke", 100, form=zap, level="error"),
    ]
    assert [error["count"] for error in diagnose(lines)["unmatched_errors"]] == [7, 6]


@pytest.mark.parametrize("given", [{"stdout": "a"}, 7, [1], None])
def test_the_filter_takes_only_text(given):
    with pytest.raises(QuorateError, match="text or a list of lines"):
        diagnose(given)
