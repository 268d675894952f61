"""The table of hosts, in each format."""

import json

import junitparser
import pytest

from plugins.plugin_utils._common.errors import QuorateError
from plugins.plugin_utils._findings import baselines
from plugins.plugin_utils._fleet import entries, index
from plugins.plugin_utils._reports import formats, machines, terminal
from tests.unit.reports.test_schema import CLOSED

DRILL = "quorate.k8s.drill -e quorate_drills=proxy:lb1"
LINK, DISABLED = "w1 to the VIP on lb2", "kubelet.service is disabled"


@pytest.fixture
def answered(written):
    """cp2 would not return, w1's return is not known, and lb1's "yes" rests on a link that is unproved."""
    report = json.loads((written("broken") / "report.json").read_text())
    report["survivability"] = json.loads((written("healthy") / "report.json").read_text())["survivability"]
    hosts = report["survivability"]["hosts"]
    for entry in hosts.values():
        entry.update(returns=True, returns_because=[], returns_missing=[], unproved=[])
    hosts["cp2"].update(returns=False, returns_because=[DISABLED])
    hosts["w1"].update(returns=None, returns_missing=["its fstab"])
    hosts["lb1"]["unproved"] = [{"link": LINK, "drill": DRILL}]
    return report


def row(text, host):
    return next(" ".join(line.split()) for line in text.split("\n") if line.startswith(f"  {host} "))


def test_the_terminal_has_the_column_and_a_drill_that_can_be_copied(answered):
    text = terminal.render(answered, "out")
    assert row(text, "Host") == "Host Roles Can lose Returns"
    assert row(text, "cp1") == "cp1 api-server, etcd yes yes"
    assert row(text, "cp2") == f"cp2 api-server, etcd yes NO would not return: {DISABLED}"
    assert row(text, "lb1") == f"lb1 load-balancer, vip yes yes unproved: {LINK}"
    assert row(text, "w1") == "w1 worker yes unknown return not known, missing: its fstab"
    assert f"to prove it: ansible-playbook -i hosts --become {DRILL}\n" in text


@pytest.mark.parametrize("name", ["report.md", "report.html", "junit.xml"])
def test_each_report_has_the_reasons_and_the_drill(answered, name):
    text = formats.WRITERS[name](answered)
    assert [part for part in (DISABLED, "its fstab", LINK, DRILL) if part not in text] == []


def test_the_schema_names_the_fields(answered):
    answered["survivability"]["unserved"] = ["kubelet.conf on w1: its certificate has expired"]
    CLOSED.validate(answered)


def test_junit_passes_only_a_yes(answered):
    read = junitparser.JUnitXml.fromstring(formats.WRITERS["junit.xml"](answered).encode())
    results = {case.name: [type(result) for result in case.result] for suite in read for case in suite}
    assert results["returns cp1"] == []
    assert results["returns cp2"] == [junitparser.Failure]
    assert results["returns w1"] == [junitparser.Skipped]


def test_an_unknown_return_has_no_sample(answered):
    text = formats.WRITERS["metrics.prom"](answered)
    assert 'quorate_host_returns{host="cp1"} 1\n' in text
    assert 'quorate_host_returns{host="cp2"} 0\n' in text
    assert 'quorate_host_returns{host="w1"}' not in text
    assert 'quorate_host_unproved_links{host="lb1"} 1\n' in text


def test_what_is_missing_for_every_host_is_said_once(answered):
    for name, entry in answered["survivability"]["hosts"].items():
        entry.update(returns=None, returns_because=[], returns_missing=[f"what {name} starts at boot"])
    assert " ".join(terminal.render(answered, "out").split()).count("starts at boot") == 1


def test_a_client_that_fails_is_named_once_and_is_no_outage(answered):
    answered["survivability"].update(serving=False, unserved=["kubelet.conf on w1: its certificate has expired"])
    failing, tolerance = machines.sentences(answered)
    assert failing.startswith("Not served now: kubelet.conf on w1: its certificate has expired. The answers")
    assert tolerance.startswith("Tolerates the loss of 1 host.")
    for entry in answered["survivability"]["hosts"].values():
        entry["survives"] = False
    assert machines.sentences(answered)[1] == "The API does not serve every client now."


def test_the_baseline_names_the_answers_that_changed(answered):
    earlier = json.loads(json.dumps(answered))
    earlier["survivability"]["hosts"]["cp2"]["returns"] = True
    del earlier["survivability"]["hosts"]["cp1"]["returns"]
    answered["baseline"] = baselines.compare(answered, earlier, only_new=False)
    assert answered["baseline"]["answers"] == [{"host": "cp2", "field": "returns", "was": True, "now": False}]
    assert "Changed: cp2 returns: NO, was yes." in " ".join(terminal.render(answered, "out").split())


@pytest.mark.parametrize("survivability", [[], {"hosts": []}, {"hosts": {"cp1": {"returns": "yes"}}}])
def test_a_baseline_with_a_damaged_table_is_refused(answered, tmp_path, survivability):
    (tmp_path / "report.json").write_text(json.dumps({**answered, "survivability": survivability}))
    with pytest.raises(QuorateError, match="damaged"):
        baselines.load(str(tmp_path))


@pytest.mark.parametrize(
    ("returns", "shown"),
    [({"a": True}, "all"), ({"a": True, "b": None}, "unknown"), ({"a": None, "b": False}, "not b")],
)
def test_the_index_says_all_only_if_every_host_returns(tmp_path, returns, shown):
    entry = {**entries.broken("eu", QuorateError("")), "tolerates": 1, "returns": returns}
    assert f"1 host {shown} " in row(index.summary(index.build([entry]), tmp_path), "eu")
