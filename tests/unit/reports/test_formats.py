"""Markdown, JUnit, SARIF and metrics, each read back by someone else's program."""

import json
import re
from itertools import pairwise
from urllib.parse import unquote

import junitparser
import pytest
import yaml
from markdown_it import MarkdownIt
from sarif_pydantic import Sarif

from plugins.plugin_utils._audit.settings import Settings
from plugins.plugin_utils._backup import running
from plugins.plugin_utils._common.errors import QuorateError
from plugins.plugin_utils._ingest import loading
from plugins.plugin_utils._model.snapshots import seconds
from plugins.plugin_utils._reports import formats, terminal
from plugins.plugin_utils._reports.recording import record
from tests.support import reports
from tests.support.files import HAPROXY, NOW, write
from tests.support.prometheus import ALERTS, firing, promtool

DASHBOARD = ALERTS.with_name("dashboard.json")


def backup_metrics(*, complete=True):
    return running.metrics_of({"backup": __file__, "complete": complete, "encrypted": True}, "")


def outcomes(folder, kind):
    cases = (case for suite in junitparser.JUnitXml.fromfile(str(folder / "junit.xml")) for case in suite)
    return {case.name: case.result[0] for case in cases if case.result and isinstance(case.result[0], kind)}


def test_each_is_made_from_report_json_alone_and_holds_no_control_character(folder, report):
    for name, render in formats.WRITERS.items():
        assert render(report) == (folder / name).read_text()
        assert render(report).replace("\n", "").isprintable(), name
    assert terminal.render(report, "out").replace("\n", "").isprintable()


def test_markdown_has_no_markup_but_its_own(folder, report):
    tokens = MarkdownIt("commonmark").enable(["table", "strikethrough"]).parse((folder / "report.md").read_text())
    assert {child.type for token in tokens for child in token.children or []} <= {
        *("text", "code_inline", "strong_open", "strong_close")
    }
    assert [token.type for token in tokens].count("html_block") == 1
    headings = [inline.content for token, inline in pairwise(tokens) if token.tag in ("h1", "h2") and token.nesting > 0]
    assert headings[:3] == [f"Control plane: {report['verdict'].upper()}", "Which machine can I lose?", "Findings"]
    assert headings[-2:] == ["Logs", "Not checked"]
    assert not [child for t in tokens for child in t.children or [] if child.type == "text" and "@all" in child.content]


def test_markdown_shows_the_fix_and_the_cause_in_the_logs(written):
    text = (written("broken") / "report.md").read_text()
    assert re.search(r"```diff\n[^`]*\n\+    timeout tunnel 1h\n", text)
    assert "**cert-copied, confirmed:**" in text


def test_junit_adds_up(folder):
    read = junitparser.JUnitXml.fromfile(str(folder / "junit.xml"))
    stated = read.tests, read.failures, read.errors, read.skipped
    read.update_statistics()
    assert stated == (read.tests, read.failures, read.errors, read.skipped)
    assert len({(case.classname, case.name) for suite in read for case in suite}) == read.tests


def test_junit_fails_what_the_run_does_and_skips_what_was_not_checked(written):
    assert outcomes(written("healthy"), (junitparser.Failure, junitparser.Error)) == {}
    assert "kube-vip" in outcomes(written("healthy"), junitparser.Skipped)["vip-lease-short"].message
    name = "lb-idle-timeout lb1 /etc/haproxy/haproxy.cfg"
    assert "haproxy.cfg:7" in outcomes(written("broken"), junitparser.Failure)[name].text
    assert outcomes(written("compared"), junitparser.Skipped)[name].message.startswith("in the baseline")
    assert any("<script>" in error.message for error in outcomes(written("hostile"), junitparser.Error).values())


def test_sarif_has_every_finding_with_its_file_and_line(folder, report):
    read = Sarif.model_validate_json((folder / "report.sarif").read_text())
    (run,) = read.runs
    assert read.version == "2.1.0"
    assert run.invocations[0].execution_successful == (folder.name != "hostile")
    assert {result.rule_id for result in run.results} <= {rule.id for rule in run.tool.driver.rules}
    assert len(run.results) >= len(report["findings"])
    for finding, result in zip(report["findings"], run.results):
        assert result.rule_id == finding["rule"]
        assert bool(result.suppressions) == bool(finding["waived"])
        assert not re.search(r"(?<!\\)\]\(|(?<!\{)\{\d", result.message.text)
        if finding["line"]:
            place = result.locations[0].physical_location
            assert unquote(place.artifact_location.uri) == finding["path"]
            assert place.region.start_line == finding["line"]
            assert re.fullmatch(r"[\w./%~-]+", place.artifact_location.uri)


def test_sarif_marks_the_baseline(written):
    results = json.loads((written("compared") / "report.sarif").read_text())["runs"][0]["results"]
    states = {result["ruleId"]: result["baselineState"] for result in results}
    assert [states[rule] for rule in ("lb-idle-timeout", "cert-copied", "lb-no-retry")] == [
        "unchanged",
        "new",
        "absent",
    ]


def test_a_file_of_a_bundle_is_named_as_it_was_given_and_quoted_without_secrets(tmp_path):
    text = HAPROXY.replace("    timeout client 1h", "    stats auth admin:Canary7\n    timeout client 3s")
    write(tmp_path / "in", {"site/lb1/etc/haproxy/haproxy.cfg": text})
    snapshot, sources = loading.load(tmp_path / "in", NOW)
    finding = record(snapshot, Settings(), tmp_path, sources)[0]["findings"][0]
    assert finding["path"] == "site/lb1/etc/haproxy/haproxy.cfg"
    assert {"line": finding["line"], "text": "    timeout client 3s"} in finding["excerpt"]
    assert not [path for path in tmp_path.glob("*.*") if "Canary" in path.read_text()]


def test_promtool_accepts_the_metrics(folder):
    text = (folder / "metrics.prom").read_text()
    assert promtool("check", "metrics", stdin=text) == (0, "")
    series = [line.rpartition(" ")[0] for line in text.splitlines() if not line.startswith("#")]
    assert len(set(series)) == len(series) > 10


@pytest.mark.parametrize(
    ("name", "backup", "hours", "expected"),
    [
        ("healthy", "whole", 1, set()),
        ("healthy", "whole", 4, {"AuditMissing"}),
        ("healthy", "whole", 27, {"AuditMissing", "BackupStale"}),
        ("healthy", None, 27, {"AuditMissing", "BackupMissing"}),
        ("healthy", "partial", 1, {"BackupPartial"}),
        ("broken", "whole", 1, {"CannotLoseAHost", "CertificateExpires", "CriticalFinding", "HostWouldNotReturn"}),
    ],
)
def test_the_alerts_fire_on_the_metrics(written, tmp_path, name, backup, hours, expected):
    metrics = (written(name) / "metrics.prom").read_text()
    start = seconds(json.loads((written(name) / "report.json").read_text())["judged_at"])
    if backup:
        metrics += re.sub(
            r"(?m)(?<=timestamp_seconds )\d+$", f"{start:.0f}", backup_metrics(complete=backup == "whole")
        )
    assert firing(metrics, start, hours, tmp_path) == expected


def test_promtool_accepts_the_alerts_and_they_and_the_dashboard_name_real_metrics(written):
    assert promtool("check", "rules", ALERTS)[0] == 0
    metrics = (written("broken") / "metrics.prom").read_text() + backup_metrics()
    named = re.findall(r"quorate_\w+", ALERTS.read_text() + DASHBOARD.read_text())
    assert [name for name in named if f"# TYPE {name} " not in metrics] == []


def test_promtool_accepts_the_dashboards_queries(tmp_path):
    panels = json.loads(DASHBOARD.read_text())["panels"]
    rules = [{"record": f"panel:{one['id']}", "expr": one["targets"][0]["expr"].replace("$", "")} for one in panels]
    (tmp_path / "rules.yml").write_text(yaml.safe_dump({"groups": [{"name": "panels", "rules": rules}]}))
    code, output = promtool("check", "rules", tmp_path / "rules.yml")
    assert code == 0, output
    assert f"{len(panels)} rules found" in output


def test_what_is_not_known_has_no_sample(tmp_path):
    reports.written(reports.healthy().unreachable("lb1").unreachable("lb2"), tmp_path)
    assert "quorate_tolerated_host_losses" not in (tmp_path / "metrics.prom").read_text()


def test_a_writer_that_crashes_leaves_no_earlier_report_in_its_place(tmp_path, monkeypatch):
    reports.written(reports.healthy(), tmp_path)
    monkeypatch.setitem(formats.WRITERS, "junit.xml", lambda report: report["gone"])
    with pytest.raises(QuorateError, match="KeyError"):
        reports.written(reports.broken(), tmp_path)
    assert json.loads((tmp_path / "report.json").read_text())["verdict"] == "fail"
    assert {path.name for path in tmp_path.iterdir()} == {"report.json", "snapshot.json", "fixes.patch"}
