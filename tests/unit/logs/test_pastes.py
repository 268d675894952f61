"""Short logs that someone has picked: the verdict, the times, and the advice."""

import pytest

from plugins.plugin_utils._audit import auditing
from plugins.plugin_utils._audit.settings import Settings
from plugins.plugin_utils._ingest import loading
from plugins.plugin_utils._reports import html, markdown, terminal
from tests.support.files import NOW
from tests.support.logs import HANDSHAKE, diagnose, klog, logrus, repeated, scan, syslog, zap

NOT_COVERED = "x509: certificate is valid for 192.0.2.11, not %s"
QUIET = repeated("all is well", every=10)
LONG = repeated("all is well " * 20, every=1)


@pytest.fixture
def analyze(tmp_path):
    def run(*lines):
        (tmp_path / "paste").write_text("\n".join(lines) + "\n")
        report = auditing.evaluate(loading.load(tmp_path / "paste", NOW).snapshot, Settings()).report
        return report, " ".join(terminal.render(report, "out").split())

    return run


@pytest.mark.parametrize(
    "line",
    [
        klog("the zebra is absent", level="F"),
        klog('"command failed" err="the zebra is absent"', level="E"),
        zap("the zebra is absent", level="panic"),
        "panic: the zebra is absent",
        "[upgrade/apply] FATAL: the zebra is absent",
        syslog("fatal error: the zebra is absent"),
    ],
)
@pytest.mark.parametrize("after", [[], LONG], ids=["alone", "long ago"])
def test_a_fatal_line_is_quoted_and_is_no_pass(analyze, line, after):
    report, shown = analyze(line, *after)
    assert report["verdict"] == "warn"
    assert "the zebra is absent" in shown
    assert "no fault" not in shown


def test_loud_errors_of_many_kinds_hide_no_fatal_line():
    loud = [klog(f"{chr(103 + n // 19)}{chr(103 + n % 19)} broke", 9, "E") for n in range(99)] * 20
    errors = scan("\n".join([klog("the zebra is absent", level="F"), *loud]))["errors"]
    assert any("zebra" in error["sample"] for error in errors)


def test_every_unknown_error_of_a_paste_is_shown(analyze):
    names = [f"zebra{'s' * number}" for number in range(35)]
    report, shown = analyze(*(klog(f"{name} broke", level="E") for name in names))
    assert report["verdict"] == "warn"
    assert [name for name in names if f"{name} broke" not in shown] == []


def test_errors_that_differ_only_in_their_message_field_are_each_shown(analyze):
    messages = ["the zebra is absent", "the yak is late", "no gnu"]
    _, shown = analyze(*(logrus(message, level="fatal") for message in messages))
    assert [message for message in messages if message not in shown] == []


@pytest.mark.parametrize(
    ("then", "verdict"),
    [
        ("(A) sent 0 priority", "warn"),
        ("(B) Entering BACKUP STATE", "warn"),
        ("(B) Entering MASTER STATE", "warn"),
        ("(A) Entering BACKUP STATE", "pass"),
        ("(A) Entering MASTER STATE", "pass"),
    ],
)
def test_keepalived_stays_in_fault_until_it_says_otherwise(analyze, then, verdict):
    lines = [("(A) Entering FAULT STATE", 0), (then, 5), ("Reloading ...", 900)]
    assert analyze(*(syslog(line, at, tag="Keepalived_vrrp") for line, at in lines))[0]["verdict"] == verdict


@pytest.mark.parametrize(("instances", "flaps"), [("AAAAAA", True), ("ABCDEF", False)])
def test_flapping_is_counted_for_each_instance(analyze, instances, flaps):
    lines = [f"({name}) Entering MASTER STATE" for name in instances]
    shown = analyze(*(syslog(line, at, tag="Keepalived_vrrp") for at, line in enumerate(lines)))[1]
    assert ("The VIP keeps moving" in shown) is flaps


@pytest.mark.parametrize(
    ("seconds", "then", "verdict"),
    [(60, "Reconciling", "pass"), (600, "Reconciling", "warn"), (600, "rke2 is up and running", "pass")],
)
def test_a_server_that_waits_for_its_etcd(analyze, seconds, then, verdict):
    waits = [logrus("Waiting for etcd server to become available", at) for at in range(0, seconds, 30)]
    assert analyze(*waits, logrus(then, seconds))[0]["verdict"] == verdict


@pytest.mark.parametrize("words", ["Node password rejected, duplicate", 'the secret: Secret "certs" is gone'])
def test_what_only_stands_where_a_secret_would_is_kept(analyze, words):
    assert words in analyze(klog(words, level="E"))[1]


@pytest.mark.parametrize(
    "line",
    [
        klog("failed to feed the zebra", level="W"),
        zap("alarm raised", level="warn", alarm="ZEBRA"),
        syslog("zebra.service: Main process exited, code=exited, status=1/FAILURE", tag="systemd"),
        klog("the zebra's name is invalid", level="W"),
        "error: the zebra is absent",
        '"Failed to feed the zebra: it is absent"',
        klog('node "cp1" not found'),
    ],
)
def test_a_failure_that_is_not_marked_as_an_error(analyze, line):
    assert analyze(line)[0]["verdict"] == "warn"


@pytest.mark.parametrize(
    "lines",
    [
        QUIET,
        ["$ journalctl -u kubelet", "-- Logs begin at Mon 2026-01-05 09:00:00 UTC. --", *QUIET, "$"],
        [*QUIET, klog("apiserver received an error: context canceled", 600, "E")],
        [klog("the zebra is absent", level="E"), *QUIET],
        [*LONG, klog("failed to feed the zebra", 600, "W")],
        [*QUIET, zap("received signal; shutting down", 1500, signal="terminated")],
        [logrus("failed to load a snapshotter: devmapper not configured", level="warning", tag="containerd")],
    ],
    ids=[
        "quiet",
        "with its prompts",
        "routine",
        "over",
        "a warning in a whole log",
        "a planned stop",
        "containerd starts",
    ],
)
def test_what_is_no_alarm(analyze, lines):
    assert analyze(*lines)[0]["verdict"] == "pass"


def test_lines_that_were_not_understood_are_no_ground_for_a_pass(analyze):
    report, shown = analyze("The zebra is absent.", *QUIET)
    assert report["verdict"] == "incomplete"
    assert "1 line could not be read as a log's" in shown
    assert "no fault" not in shown


def test_a_paste_gets_no_table_of_hosts_and_says_what_was_judged(analyze):
    _, shown = analyze(klog(HANDSHAKE))
    assert "Which machine" not in shown
    assert "Files judged: 1 log." in shown


def test_each_part_of_a_paste_is_named_as_judged(analyze):
    _, shown = analyze("backend api", "    mode tcp", "    server cp1 192.0.2.11:6443", "$ cat log", klog(HANDSHAKE))
    assert "Files judged: 1 haproxy and 1 log." in shown


def test_a_year_that_was_guessed_is_not_printed(analyze):
    report, shown = analyze(*repeated(HANDSHAKE))
    assert report["diagnoses"][0]["year_guessed"]
    assert str(NOW.year) not in shown
    assert str(NOW.year) in analyze(zap("slow fdatasync"))[1]


def test_a_date_in_a_message_is_not_the_lines_time():
    message = "bootstrap client certificate is expired: 2020-04-11 02:01:22 +0000 UTC"
    assert diagnose([klog(message)])["diagnoses"][0]["first"] == diagnose([klog(HANDSHAKE)])["diagnoses"][0]["first"]
    assert diagnose([message])["diagnoses"][0]["first"] is None


@pytest.mark.parametrize("wrap", [syslog, lambda line, _: line], ids=["journal", "bare"])
def test_another_time_zone_does_not_end_a_fault(wrap):
    lines = [wrap(line, at) for at in (0, 5) for line in (zap("slow fdatasync", at - 3600), klog("all is well", at))]
    assert diagnose(lines)["diagnoses"][0]["stopped"] is False


@pytest.mark.parametrize("host", ["", "<host>", "[removed]", "***"])
def test_a_journal_line_without_its_host(host):
    (found,) = diagnose([syslog(HANDSHAKE, host=host, tag="kubelet")])["diagnoses"]
    assert found["programs"] == ["kubelet"]


def test_colours_change_nothing():
    plain = repeated(HANDSHAKE)
    assert diagnose([line.replace("error", "\x1b[01;31m\x1b[Kerror\x1b[m") for line in plain]) == diagnose(plain)


def remedy(line):
    return diagnose([line])["diagnoses"][0]["candidates"][0]["remedy"]


@pytest.mark.parametrize(
    ("tag", "words"),
    [
        ("kubelet", "Add api.example to `apiServer.certSANs`"),
        ("k3s", "Add api.example to `tls-san` in /etc/rancher/k3s/"),
        ("rke2", "Add api.example to `tls-san` in /etc/rancher/rke2/"),
    ],
)
def test_the_remedy_has_the_platforms_words_and_the_lines_name(tag, words):
    assert words in remedy(syslog(NOT_COVERED % "api.example", tag=tag))


def test_a_name_that_a_shell_would_run_stays_out_of_the_remedy():
    assert "reboot" not in remedy(NOT_COVERED % "`reboot`")


def test_each_report_has_the_remedy(analyze):
    report, shown = analyze(NOT_COVERED % "api.example")
    report |= {"certificates": [], "request_path": {"nodes": [], "links": [], "tiers": []}}
    for text in (shown, markdown.render(report), html.render(report)):
        assert "Add api.example to" in text


def test_refused_no_route_and_timed_out_have_different_causes():
    reasons = ("connect: connection refused", "connect: no route to host", "i/o timeout")
    causes = [diagnose([f"dial tcp 192.0.2.10:6443: {reason}"])["diagnoses"][0]["causes"] for reason in reasons]
    assert len(set(map(tuple, causes))) == 3
    assert "lb-maxconn" not in {rule for rules in causes for rule in rules}


@pytest.mark.parametrize(
    "carrier",
    [
        "http://me:p@ss-Canary1@192.0.2.9:3128",
        "http://me:a/b@Canary1@proxy",
        "stats auth me:Canary1",
        "it: the password is Canary",
        "it: token is Canary1",
        "k3s agent -t Canary",
        "[server --cluster-init -t Canary]",
        "ETCDCTL_USER=root:Canary",
        "sshpass -p Canary",
        "mysql -u a -pCanary",
    ],
)
def test_no_password_gets_through(carrier):
    assert "Canary" not in str(diagnose([klog(f"cannot use {carrier}", level="E")]))
