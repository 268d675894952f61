"""Ansible compiles all that an audit imports, at every run."""

import subprocess
import sys

from tests.support.commands import ROOT

_SCRIPT = """\
import sys
from plugins.action import _begin, _collect, _conclude, _follow_up, _judge
print(*sys.modules)
"""
_NOT_FOR_EVERY_AUDIT = (
    *("._engine.", "._procedures.", "._ingest.", "._protocol.requests", "._protocol.rotation", "._proposed.judging"),
    *("._aws.reading", "._aws.changing", "._platforms.kops", "._probes.session", "._logs.matching"),
)


def test_an_audit_begins_without_the_code_that_only_some_runs_need():
    done = subprocess.run([sys.executable, "-c", _SCRIPT], cwd=ROOT, capture_output=True, text=True, check=True)
    loaded = done.stdout.split()
    assert "plugins.plugin_utils._rules.catalog" in loaded
    assert [name for name in loaded if any(part in name for part in _NOT_FOR_EVERY_AUDIT)] == []
