"""The units of a schedule. The lab runs them."""

from dataclasses import replace

import pytest

from plugins.plugin_utils._common.errors import QuorateError
from plugins.plugin_utils._scheduling.timers import Schedule

PLAIN = Schedule("/hosts", {"audit": "hourly", "backup": "daily"}, "", "root", "/results", "/m", "/bin/play", [], {})


def test_two_clusters_share_no_unit_folder_or_metric():
    eu, us = (replace(PLAIN, name=name) for name in ("eu", "us"))
    assert {*eu.units(), eu.folder, eu.secrets, *eu.files("audit")}.isdisjoint(
        {*us.units(), us.folder, us.secrets, *us.files("audit")}
    )
    assert '"quorate_cluster": "eu"' in " ".join(eu.command("backup"))


def test_a_job_that_never_runs_has_no_unit():
    units = replace(PLAIN, calendars={"audit": "never", "backup": "daily"}).units()
    assert set(units) == {"quorate-backup.service", "quorate-backup.timer"}


def test_the_summary_says_whether_backups_are_encrypted():
    assert "NOT encrypted" in PLAIN.summary(check=False)
    assert "are encrypted" in replace(PLAIN, encrypts=True).summary(check=False)
    assert "systemctl start" not in PLAIN.summary(check=True)


def test_text_stays_text_in_a_unit():
    service = replace(PLAIN, arguments=['a "b"\nUser=x %h $HOME']).units()["quorate-audit.service"]
    assert r'"a \"b\"\nUser=x %%h $$HOME"' in service


@pytest.mark.parametrize(
    ("change", "variable"),
    [
        ({"inventory": "hosts"}, "inventory"),
        ({"base": "/a\nUser=x"}, "dir"),
        ({"name": "../x"}, "name"),
        ({"user": ""}, "user"),
        ({"calendars": {"audit": ""}}, "audit"),
        ({"calendars": {"backup": "780"}}, "backup"),
    ],
)
def test_a_bad_setting_is_named(change, variable):
    with pytest.raises(QuorateError, match=f"quorate_schedule_{variable} "):
        replace(PLAIN, **change)
