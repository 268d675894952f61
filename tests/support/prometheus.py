"""The shipped alerts, evaluated by promtool."""

import re
import subprocess
import sys
from pathlib import Path

import yaml

ALERTS = Path(__file__).parents[2] / "docs/alerts.yml"


def promtool(*arguments, stdin=""):
    ours = Path(sys.executable).with_name("promtool")
    command = [ours if ours.exists() else "promtool", *arguments]
    done = subprocess.run(command, input=stdin, capture_output=True, text=True, check=False)
    return done.returncode, done.stdout + done.stderr


def firing(metrics, start, hours, folder):
    """The alerts that fire so many hours after `start`. promtool's clock starts at 0, so the times are moved there.

    It can only compare with what is expected. So a series that no rule makes is expected, and its complaint is read.
    """
    samples = re.findall(r"(?m)^(quorate\S*(?:\{.*\})?) (\S+)$", metrics)
    series = [
        {"series": s, "values": f"{float(v) - start * ('timestamp' in s):.0f}+0x{hours * 60}"} for s, v in samples
    ]
    query = {"expr": 'ALERTS{alertstate="firing"}', "eval_time": f"{hours}h", "exp_samples": [{"labels": "none"}]}
    test = {"interval": "1m", "input_series": series, "promql_expr_test": [query]}
    (folder / "alerts-test.yml").write_text(yaml.safe_dump({"rule_files": [str(ALERTS)], "tests": [test]}))
    output = promtool("test", "rules", folder / "alerts-test.yml")[1]
    assert "got:" in output, output
    return set(re.findall(r'alertname="ControlPlane(\w+)"', output))
