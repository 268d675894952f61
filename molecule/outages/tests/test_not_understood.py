"""What no rule knows is still shown, and the advice does not spread it."""

import time

import pytest

from lab import faults, playbooks, symptoms
from lab.faults import journal
from lab.machines import Machine
from lab.shell import wait_until
from lab.topology import CONTROL_PLANE

API, NOT_IN_FORCE = "kube-apiserver", "kubeadm-config-not-in-force"


def summary(audit):
    return " ".join(audit.output.split())


def wait_for_kubelet(host, text, since):
    command = f"journalctl -u kubelet --since @{since:.0f} --grep '{text}'"
    wait_until(f"the kubelet on {host} logs {text!r}", lambda: Machine(host).succeeds(command))


@pytest.mark.soak
def test_the_summary_has_the_lines_that_programs_died_with(inject):
    inject("misspelt-flag:cp2", "unknown-admission-plugin:cp3", "etcd-dies-of-its-wal:cp3")
    symptoms.wait_for_log("cp2", API, "unknown flag")
    symptoms.wait_for_log("cp3", API, "PodSecurityPolicy")
    symptoms.wait_for_log("cp3", "etcd", "crc mismatch")
    audit = playbooks.audit()
    for line in ("unknown flag: --audit-log-maxages", 'plugin "PodSecurityPolicy" is unknown', "walpb: crc mismatch"):
        assert line in summary(audit).partition("Logs:")[0], audit.output
    assert {finding["host"] for finding in audit.findings("flag-rejected")} == {"cp2", "cp3"}
    assert audit.findings("api-not-ready", "cp2")[0]["caused_by"] == "flag-rejected"
    assert {"flag-rejected", "etcd-data-damaged"} <= audit.confirmed, audit.output
    (drift,) = audit.findings("manifest-drift", "cp2")
    assert "extraArgs" not in drift["remedy"]
    assert "extraArgs" not in summary(audit)
    faults.undo()
    healed = playbooks.audit()
    assert healed.report["verdict"] == "pass", healed.output


@pytest.mark.soak
def test_the_kubelet_says_why_a_pod_does_not_start_even_if_no_logs_are_scanned(inject):
    began = time.time()
    inject("unknown-image:cp1", "missing-volume:cp2")
    wait_for_kubelet("cp1", "ErrImagePull", began)
    wait_for_kubelet("cp2", "hostPath type check failed", began)
    audit = playbooks.audit(quorate_log_minutes=0)
    assert "kube-schedulers" in audit.findings("leader-candidate-down", "cp1")[0]["message"]
    assert "/srv/gone is not a directory" in summary(audit), audit.output


@pytest.mark.soak
def test_a_manifest_that_the_kubelet_refuses(inject):
    began = time.time()
    inject("refused-manifest:cp3")
    wait_for_kubelet("cp3", "Could not process manifest file", began)
    wait_until("the scheduler has ended", lambda: not Machine("cp3").succeeds("pgrep -x kube-scheduler"))
    audit = playbooks.audit()
    assert "hostNetwork" in audit.findings("leader-candidate-down", "cp3")[0]["message"], audit.output


@pytest.mark.soak
def test_an_unknown_error_rules_out_pass_until_it_stops(inject):
    inject("endless-error:cp1")
    time.sleep(34)  # it counts once it has lasted half a minute
    audit = playbooks.audit()
    assert audit.report["verdict"] == "warn", audit.output
    assert audit.causes == set()
    assert "agent.yaml" in summary(audit)
    faults.undo()
    time.sleep(5)  # two of its pauses
    healed = playbooks.audit()
    assert healed.report["verdict"] == "pass", healed.output


def test_what_kubeadm_config_declares_and_is_not_in_force(inject):
    inject("declared-only")
    audit = playbooks.audit()
    assert audit.causes == {NOT_IN_FORCE}, audit.output
    for host in CONTROL_PLANE:
        expected = {finding["expected"] for finding in audit.findings(NOT_IN_FORCE, host)}
        assert expected == {"--event-ttl=2h", "api.example.test", "the volume /srv at /srv"}
    assert "controlPlaneEndpoint is api.lab.test:6443" in summary(audit)


@pytest.mark.soak
def test_the_remedies_put_it_in_force(inject):
    inject("declared-only")
    journal.begin("remedies").needs_reset()
    commands = {
        finding["expected"]: finding["remedy"].split("`") for finding in playbooks.audit().findings(NOT_IN_FORCE)
    }
    save, issue = commands["api.example.test"][1:4:2]
    Machine("cp3").run(f"cd /root; {save}; mv /etc/kubernetes/pki/apiserver.{{crt,key}} .; {issue}")
    Machine("cp3").run(commands["--event-ttl=2h"][1])
    audit = playbooks.audit()
    assert audit.findings(NOT_IN_FORCE, "cp3") == []
    assert audit.findings(NOT_IN_FORCE, "cp2")
