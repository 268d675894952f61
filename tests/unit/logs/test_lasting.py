"""Errors that go on rule out PASS. Those that are over, or that healthy clusters print, do not."""

import pytest

from plugins.module_utils._logs.layouts import Source
from plugins.module_utils._logs.scanner import Scanner
from plugins.module_utils._logs.times import Calendar
from plugins.plugin_utils._diagnosis import routine
from plugins.plugin_utils._findings import baselines, policy
from plugins.plugin_utils._reports import formats, terminal
from tests.support import logs, reports
from tests.support.files import NOW
from tests.support.logs import HANDSHAKE, cri, klog, zap
from tests.support.world import API, REFUSED, World

PEER = "health check for peer a could not connect: dial tcp 192.0.2.13:2380: i/o timeout"
ODD = '"Failed to frobnicate" err="the widget is stuck"'
FATAL = '"command failed" err="plugin Zebra is absent"'
#: The log is read at this second.
END = 600


@pytest.fixture
def world():
    """Its programs have run for a day."""
    world = World()
    for process in (process for host in world.hosts.values() for process in host["processes"]):
        process["started"] = NOW.timestamp() - 86400
    for record in (record for host in world.hosts.values() for record in host["files"].values()):
        record["modified"] = 0
    return world


def read(world, *series, host="cp1", program=API):
    """As the audit reads a log. Each series is a message and its seconds."""
    timed = sorted((second, message) for message, seconds in series for second in seconds)
    text = "\n".join(cri(klog(message, second, "E"), second) for second, message in timed)
    now = NOW.timestamp()
    summary = Scanner(Calendar(now), Source.HOST, program=program, since=now - 3600).scan([text.encode()])
    world.hosts[host].setdefault("logs", []).append({**summary, "path": "0.log", "since": now - 3600, "read_at": now})
    return world


GOING = {
    "every 5 s": range(560, END, 5),
    "without a pause": [second / 10 for second in range(5600, 6000)],
    "in bursts": [start + second for start in range(290, END, 60) for second in range(5)],
    "with jitter": [300, 345, 377, 435, 470, 528, 561],
    "every 5 minutes": range(-1100, END, 300),
    "backing off": [200 + 2**power for power in range(9)],
    "again, after an earlier fault": [*range(300, 330, 5), *range(555, END, 5)],
}
OVER = {
    "three pauses ago": range(100, 586, 5),
    "dense, until 6 s ago": range(100, 595),
    "for a moment": range(585, END),
    "three times": [400, 500, 599],
    "in two brief faults": [*range(480, 500, 3), *range(585, END, 3)],
    "one stray line after a fault": [*range(400, 500, 5), 598],
    "backing off, and overdue": [-400 + 2**power for power in range(9)],
}


@pytest.mark.parametrize("message", [PEER, ODD])
@pytest.mark.parametrize("seconds", GOING.values(), ids=GOING)
def test_an_error_that_goes_on(world, message, seconds):
    report = read(world, (message, seconds)).report()
    assert report["verdict"] == "warn"
    assert policy.failure(report, "warning") == "The logs point to 1 fault."


@pytest.mark.parametrize("message", [PEER, ODD])
@pytest.mark.parametrize("seconds", OVER.values(), ids=OVER)
def test_an_error_that_does_not(world, message, seconds):
    assert read(world, (message, seconds)).report()["verdict"] == "pass"


@pytest.mark.parametrize("seconds", [range(100, END, 5), [595]])
def test_it_is_not_cleared_with_its_candidates(world, seconds):
    (found,) = read(world, ("etcdserver: request timed out", seconds)).report()["diagnoses"]
    assert {candidate["state"] for candidate in found["candidates"]} == {"cleared"}
    assert found["status"] == "unexplained"


@pytest.mark.parametrize(
    ("host", "component", "verdict"), [("cp2", "etcd", "pass"), ("cp1", "kubelet", "pass"), ("w1", "kubelet", "warn")]
)
def test_lines_from_before_a_restart_do_not_count(world, host, component, verdict):
    world.process(host, component)["started"] = logs.at(590).timestamp()
    assert read(world, (ODD, range(100, END, 5))).report()["verdict"] == verdict


@pytest.mark.parametrize(("started", "verdict"), [(500, "pass"), (300, "warn")])
def test_a_node_has_time_to_start_its_network(world, started, verdict):
    world.process("w1", "kubelet")["started"] = logs.at(started).timestamp()
    series = ('"Container runtime network not ready" networkReady="NetworkPluginNotReady"', range(started, END, 5))
    report = read(world, series, host="w1", program="kubelet").report()
    assert report["verdict"] == verdict
    assert ("NetworkPluginNotReady" in terminal.render(report, "out")) == (verdict == "warn")


def test_a_signature_that_is_harmless_in_itself_is_no_alarm(world):
    report = read(world, (HANDSHAKE, range(0, END, 2))).report()
    assert report["diagnoses"][0]["status"] == "harmless"
    assert report["verdict"] == "pass"


@pytest.mark.parametrize(("pod", "verdict"), [("shop/etcd-0", "pass"), ("kube-system/etcd-cp1", "warn")])
def test_only_the_control_planes_own_crash_loop_counts(world, pod, verdict):
    line = f'"Error syncing pod" err="failed to start \\"etcd\\" with CrashLoopBackOff" pod="{pod}"'
    assert read(world, (line, range(0, END, 12)), program="kubelet").report()["verdict"] == verdict


def error(message, source="log.go:1"):
    return klog(message, level="E", source=source)


@pytest.mark.parametrize(
    "line",
    [
        error('"Unable to read config path" err="path does not exist, ignoring" path="/etc/kubernetes/manifests"'),
        error('"Nameserver limits exceeded" err="some nameservers have been omitted"'),
        error('"Unhandled Error" err="apiserver was unable to write a JSON response: http2: stream closed"'),
        error('"Unable to authenticate the request" err="[invalid bearer token, service account token has expired]"'),
        error('"Error syncing pod, skipping" err="ImagePullBackOff" pod="shop/web-1"', "pod_workers.go:1"),
        error('"Unhandled Error" err="failed to compute desired number of replicas"', "horizontal.go:1"),
        error('sync "shop/web" failed with pods "web-" is forbidden: exceeded quota', "replica_set.go:1"),
        error('failed calling webhook "policy.example.test": connection refused'),
    ],
)
def test_what_healthy_clusters_print(line):
    assert routine.is_routine(line)


@pytest.mark.parametrize(
    "line",
    [
        error('"Error syncing pod, skipping" err="ErrImagePull" pod="kube-system/etcd-cp1"', "pod_workers.go:1"),
        error('"Error syncing pod" err="mkdir: no space left on device" pod="shop/web-1"', "pod_workers.go:1"),
        error('User "system:serviceaccount:kube-system:replicaset-controller" cannot create', "replica_set.go:1"),
        error('"ListPodSandbox with filter from runtime service failed" err="connection refused"'),
        error('"Version from runtime service failed" err="rpc error: code = DeadlineExceeded"', "remote_runtime.go:1"),
        error('"command failed" err="context canceled"'),
        zap("failed to save snapshot", level="error"),
    ],
)
def test_what_they_do_not(line):
    assert not routine.is_routine(line)


def test_one_kind_of_unhandled_error_does_not_hide_another(world):
    stuck, gone = ('"Unhandled Error" err="' + text + '"' for text in ("the widget is stuck", "context canceled"))
    assert read(world, (stuck, range(0, 598, 5)), (gone, range(END))).report()["verdict"] == "warn"


def test_a_fatal_line_comes_before_loud_ones(world):
    loud = [(f"error {'x' * number}z", range(560, 570)) for number in range(15)]
    report = read(world, *loud, ("watch chan error", range(END)), (FATAL, [580])).report()
    text = terminal.render(report, "out")
    assert text.index("Fatal:    " + FATAL) < text.index("Unknown:")
    assert "watch chan error" not in text
    assert report["verdict"] == "pass"


def test_a_fatal_line_counts_while_its_program_is_down(world):
    read(world.end("cp3", "kube-scheduler"), (FATAL, [0]), host="cp3", program="kube-scheduler")
    assert world.report()["unmatched_errors"][0]["affects_verdict"]


def test_a_death_that_a_finding_quotes_is_shown_once(world):
    read(world.end("cp3", "kube-scheduler"), (FATAL, [590]), host="cp3", program="kube-scheduler")
    world.set("cp3", "elected", "kube-scheduler", REFUSED)
    world.set("cp3", "last_words", {"kube-scheduler": {"kind": "fatal", "line": "plugin Zebra is absent"}})
    before_the_recap = terminal.render(world.report(), "out").partition("\nVerdict: ")[0]
    assert before_the_recap.count("Zebra") == 1


@pytest.mark.parametrize(("started", "status"), [(560, "cleared"), (598, "unexplained")])
def test_a_known_death_is_over_once_its_program_stays_up(world, started, status):
    world.process("cp1", API)["started"] = logs.at(started).timestamp()
    assert read(world, (logs.SNI, [550])).report()["diagnoses"][0]["status"] == status


def test_the_summary_of_a_healed_cluster_gives_recent_errors_one_line(world):
    text = terminal.render(read(world, ("etcdserver: request timed out", range(560, 580))).report(), "out")
    assert "Recent:   etcdserver: request timed out (20)" in text
    assert "UNEXPLAINED" not in text


def test_each_report_shows_it_and_a_baseline_accepts_it(world, tmp_path):
    report = reports.written(read(world, (ODD, range(0, END, 5))), tmp_path)
    for name in ("report.md", "report.html", "junit.xml", "report.sarif"):
        assert "the widget is stuck" in formats.WRITERS[name](report), name
    assert "quorate_log_faults 1\n" in formats.WRITERS["metrics.prom"](report)
    again = world.report()
    again["baseline"] = baselines.compare(again, report, only_new=True)
    assert policy.failure(again, "warning") is None
    other = read(world, (ODD, range(0, END, 5)), host="cp2").report()
    other["baseline"] = baselines.compare(other, report, only_new=True)
    assert policy.failure(other, "warning")
