"""The playbooks, with moto for AWS and the lab's API servers for its targets."""

import json

import pytest

from lab import playbooks
from lab.topology import ADDRESS, CONTROL_PLANE
from tests.support import aws

pytestmark = pytest.mark.soak


@pytest.fixture
def account(monkeypatch):
    for name, value in aws.ENVIRONMENT.items():
        monkeypatch.setenv(name, value)
    with aws.serving() as url:
        yield aws.Account(url, [ADDRESS[name] for name in CONTROL_PLANE])


def test_found_fixed_unchanged_and_rolled_back(account, inject, tmp_path):
    inject("needs-reset")
    account.classic(), account.network()
    (tmp_path / "aws.json").write_text(
        json.dumps({"quorate_restart_timeout": 3, "quorate_aws": {**account.options, "load_balancer": "api,internal"}})
    )
    given, faults = (
        ("-e", f"@{tmp_path}/aws.json"),
        {"lb-check-tcp", "lb-idle-timeout", "aws-cross-zone", "aws-hairpin"},
    )
    found = playbooks.audit(*given, "-vvv")
    assert (found.causes, len(found.findings("lb-idle-timeout"))) == (faults, 2), found.output[-5000:]

    plan = playbooks.remediate(*given, "--check", "--diff")
    assert (plan.causes, '+  "Target": "HTTPS:6443/readyz"' in plan.output) == (faults, True), plan.output
    fixed = playbooks.remediate(*given, "-vvv")
    assert (fixed.code, fixed.causes) == (0, set()), fixed.output[-5000:]
    assert aws.SECRET not in "".join([found.output, fixed.output, *fixed.files.values()])
    assert playbooks.remediate(*given).steps == []

    back = playbooks.rollback(*given)
    assert (back.code, back.causes) == (0, faults), back.output
    assert account.elb.describe_load_balancers()["LoadBalancerDescriptions"][0]["HealthCheck"]["Target"] == "TCP:6443"
