"""From a cluster as tutorials leave it to one that loses no request."""

import re
import time

import pytest

from lab import cluster, disruptions, playbooks, symptoms, traffic
from lab.machines import Machine
from lab.shell import wait_until
from lab.topology import ADDRESS, CONTROL_PLANE

CERTIFICATES = ("copied-pki", "uncertified-name")


def stored():
    return cluster.FIRST.run("kubectl -n kube-system get cm kubeadm-config -o yaml")


def repair(proxy):
    busy = traffic.Watch("leases")
    with traffic.flowing() as tally:
        run = playbooks.remediate(quorate_allow_restarts=True)
    print(f"{proxy}: the repair failed {tally}")
    assert run.code == 0, run.output
    assert not tally.failures, str(tally.failures)
    # Its API server restarts later, which ends it. The lab's hosts share this machine's clock.
    reloaded = float(Machine("lb1").run("stat -c %Y /var/lib/quorate/runs/*/0002/entry.json"))
    assert busy.closed_at is None or busy.closed_at + time.time() - time.monotonic() > reloaded + 5
    assert run.steps[:2] == [("lb2", proxy), ("lb1", proxy)]
    assert run.causes == set(), run.output
    fixed = {finding["rule"] for finding in run.remediation["fixed"]}
    assert fixed >= {"lb-idle-timeout", "lb-no-retry", "cert-copied", "cert-san-missing"}
    before, after = (run.remediation["survivability"][side]["hosts"]["cp2"] for side in ("before", "after"))
    assert len(before["risks"]) == 1
    assert after["risks"] == []
    assert after["survives"] is True
    assert "PRIVATE KEY" not in run.output + str(run.remediation)
    again = playbooks.remediate(quorate_allow_restarts=True)
    assert again.code == 0, again.output
    assert again.steps == [], again.output
    assert "changed=1" not in again.output, again.output
    return run


def lose_nothing(proxy):
    restart = disruptions.restart_api_server("cp2")
    time.sleep(10 * (proxy == "nginx"))  # it shuns a server that has failed for that long
    if proxy == "haproxy":
        symptoms.wait_for_backends(cp2="UP")
    watches = [traffic.Watch() for _ in range(9)]
    cut, power = time.monotonic(), disruptions.cut_power("cp2")
    print(f"{proxy}: a restart failed {restart}, and a power cut {power}")
    # nginx cannot see that a server is about to stop, so one request can be in its handshake when it does.
    unseen = [failure for failure in restart.failures if proxy == "nginx" and "RemoteDisconnected" in failure][:1]
    assert restart.failures + power.failures == unseen
    return cut, watches


@pytest.mark.soak
def test_haproxy(inject, disks):
    inject("untuned-haproxy", *CERTIFICATES)
    untouched = disks()
    plan = playbooks.remediate("--check", "--diff", quorate_allow_restarts=True)
    assert disks() == untouched
    assert "+    option httpchk GET /readyz" in plan.output
    assert "restarts: kube-apiserver, with cp2 drained on lb1 and lb2" in plan.output

    assert sorted(repair("haproxy").steps) == sorted(plan.steps)
    assert "k8s.lab.test" in stored()
    cut, watches = lose_nothing("haproxy")
    to_dead = f"ss -Htn state established dst {ADDRESS['cp2']}:6443"
    wait_until("no connection to the dead host is left", lambda: not Machine("lb1").run(to_dead), timeout=30)
    closed = [watch.closed_at - cut for watch in watches if watch.closed_at]
    print(f"watches on the dead host were closed after {closed} s")
    assert 0 < len(closed) < len(watches)
    assert max(closed) < 30


@pytest.mark.soak
def test_nginx(inject):
    inject("untuned-nginx", *CERTIFICATES)
    repair("nginx")
    lose_nothing("nginx")


@pytest.mark.soak
@pytest.mark.parametrize("proxy", ["haproxy", "nginx"])
def test_without_the_repair_a_power_cut_costs_requests(inject, proxy):
    inject(f"untuned-{proxy}")
    power = disruptions.cut_power("cp2")
    print(f"{proxy}, not repaired: a power cut failed {power}")
    assert power.failures


@pytest.mark.soak
def test_api_servers_restart_one_at_a_time_and_come_back_again(inject, disks):
    inject("etcd-servers-repeated:cp2", "shadowed-manifest", "pinned-worker")
    cluster.wait_healthy()
    before = disks("/etc")
    with traffic.flowing() as tally:
        run = playbooks.remediate(quorate_allow_restarts=True)
        assert run.code == 0, run.output
        assert run.causes == set(), run.output
        assert run.findings("api-no-shutdown-delay") == [], run.output
        assert sorted(host for host, what in run.steps if what == "kube-apiserver") == ["cp1", "cp2", "cp3"]
        assert "shutdown-delay-duration" in stored()
        refused = playbooks.rollback()
        assert refused.code == 2, refused.output
        assert "needs quorate_allow_restarts" in refused.output, refused.output
        back = playbooks.rollback(quorate_allow_restarts=True)
    print(f"restarting every API server twice failed {tally}")
    assert back.code == 0, back.output
    assert not tally.failures, str(tally.failures)
    assert disks("/etc") == before
    assert stored().count("shutdown-delay-duration") == 0


@pytest.mark.soak
@pytest.mark.parametrize("proxy", ["haproxy", "nginx"])
def test_defragmenting_150_mib(inject, proxy):
    inject("large-and-fragmented", *["nginx"] * (proxy == "nginx"))
    leader = next(filter(cluster.leads, CONTROL_PLANE))
    with traffic.of_every_kind() as tallies:
        run = playbooks.remediate(quorate_allow_restarts=True, quorate_fix="etcd-fragmented")
    print(f"{proxy}: defragmenting failed {tallies}")
    assert run.code == 0, run.output
    assert len(run.steps) == 3, run.output
    assert run.causes == set(), run.output
    assert min(map(int, re.findall(r"MiB to (\d+) MiB", str(run.remediation)))) >= 150
    assert tallies.failures == {}
    assert tallies.open_connections.connections >= 2 * traffic.CLIENTS
    assert run.steps[-1][0] == leader


@pytest.mark.soak
def test_restarting_etcd(inject):
    """With a shutdown delay, HAProxy's check fails before GOAWAY is sent. `shutdown-sessions` must not act on it."""
    inject("shutdown-delay", "shadowed-etcd")
    cluster.wait_healthy()

    def members():
        return [Machine(name).run("pgrep -x etcd") for name in CONTROL_PLANE]

    before = members()
    with traffic.of_every_kind() as tallies:
        run = playbooks.remediate(quorate_allow_restarts=True, quorate_fix="manifest-shadowed")
    print(f"restarting every etcd member failed {tallies}")
    assert run.code == 0, run.output
    assert len(run.steps) == 3, run.output
    assert run.causes == set(), run.output
    assert "restarts: etcd and kube-apiserver" in run.output
    assert all(old != new for old, new in zip(before, members()))
    assert tallies.failures == {}
