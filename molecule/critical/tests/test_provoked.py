"""Each fault gives exactly its causes, and nothing else above info that is not folded under them."""

import time

import pytest

from lab import playbooks


def case(faults, *causes, also=(), sample=False):
    """`also` names findings that must be there as consequences. CI runs the samples, and `make soak` the rest."""
    return pytest.param(
        faults.split(), set(causes), also, id=faults.replace(" ", "+"), marks=[pytest.mark.soak] * (not sample)
    )


CASES = [
    case("nginx"),
    case("local-proxy"),
    case("endpoint-by-name"),
    case("etcd-as-service"),
    case("no-retry missing-backend", "lb-no-retry", "lb-backend-missing", sample=True),
    case("http-mode", "lb-not-passthrough", also=["endpoint-unreachable"]),
    case("proxy-protocol", "lb-proxy-protocol", also=["endpoint-unreachable"]),
    case("pasted-haproxy-line", "lb-config-invalid"),
    case("proxy-stopped:lb2", "lb-not-running"),
    case("proxy-stopped:lb1 proxy-stopped:lb2", "lb-not-running", also=["vip-holders", "endpoint-unreachable"]),
    case("frontend-disabled:lb2", "lb-disabled"),
    case("frontend-disabled:lb1", "lb-disabled", also=["endpoint-unreachable"]),
    case("one-balancer", "lb-single-instance"),
    case("vip-untracked", "vip-no-check"),
    case("vip-weak-weight", "vip-cannot-move"),
    case("vip-split", "vip-peers-differ", also=["vip-holders"]),
    case("advertises-vip", "node-uses-vip"),
    case(
        "member-down",
        "etcd-member-unhealthy",
        "etcd-no-spare",
        "host-will-not-return",
        also=["api-not-ready", "lb-backend-down"],
    ),
    case("stale-member", "etcd-member-stale", also=["etcd-learner-stuck"]),
    case("loopback-peer-url", "etcd-peer-url-mismatch"),
    case("diverged-member", "etcd-diverged"),
    case("out-of-space", "etcd-alarm", "manifest-drift", also=["etcd-db-near-quota"]),
    case("expired-certificate", "cert-not-valid"),
    case("expiring-certificates", "cert-expiring"),
    case("own-front-proxy-ca", "cert-ca-differs"),
    case("wrong-key", "cert-key-mismatch", sample=True),
    case("peer-without-client-usage", "cert-usage"),
    case("uncertified-name", "cert-san-missing"),
    case("own-service-account-key", "key-service-account-differs"),
    case("encryption-keys-differ", "key-encryption-differs", "manifest-drift"),
    case("vanished-etcd", "api-etcd-servers", also=["api-not-ready"]),
    case("no-leader-election", "leader-no-standby"),
    case("scheduler-listens-elsewhere controllers-without-accounts", "manifest-probe-fails", "leader-controllers-off"),
    case("no-client-ca", "api-rejects-clients"),
    case("no-node-authorizer", "api-rejects-clients", "api-flags-differ"),
    case("unbound-admin", "api-rejects-clients"),
    case("shadowed-manifest", "manifest-shadowed"),
    case("pasted-flag", "config-rejected"),
    case("unlabelled-node", "node-half-joined"),
    case("endpoint-is-cp1", "endpoint-not-shared"),
    case("pinned-worker", "endpoint-pinned"),
    case("endpoint-blocked", "endpoint-unreachable"),
    case("unknown-name", "endpoint-dns", "cert-san-missing"),
]


@pytest.mark.parametrize(("faults", "causes", "consequences"), CASES)
def test_the_cause_is_named(inject, faults, causes, consequences):
    inject(*faults)
    # Components need some seconds to restart or to fail over, and until then the audit rightly says so.
    end = time.monotonic() + 90
    while True:
        audit = playbooks.audit()
        folded = {finding["rule"] for finding in audit.report["findings"] if finding["caused_by"]}
        if (audit.causes == causes and folded >= set(consequences)) or time.monotonic() > end:
            break
    assert audit.causes == causes, audit.output
    assert folded >= set(consequences), audit.output
    assert "crashed" not in str(audit.report["not_checked"])


@pytest.mark.soak
@pytest.mark.parametrize(
    ("fault", "rule"), [("forced-new-cluster", "etcd-force-new-cluster"), ("stray-member", "etcd-split-cluster")]
)
def test_a_member_goes_its_own_way(inject, fault, rule):
    """What becomes of the other members depends on who was the leader, so only the cause is pinned down."""
    inject(f"{fault}:cp3")
    audit = playbooks.audit()
    assert [finding["caused_by"] for finding in audit.findings(rule, "cp3")] == [None], audit.output
