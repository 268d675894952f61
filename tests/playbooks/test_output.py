"""What a user sees: under the callback, after a mistake, and in a CI job."""

import json
import subprocess

import pytest
import yaml

from tests.support.commands import BIN, QUIET, ROOT, ansible
from tests.support.files import HAPROXY, write

EXAMPLE = f"quorate_from={ROOT}/examples/broken-cluster.json"


@pytest.fixture
def folder(tmp_path):
    return write(tmp_path, {"lb.cfg": HAPROXY, "hosts": "[all]\nnode ansible_ssh_executable=/bin/false\n"})


def test_the_example_fails_with_its_verdict_causes_and_command_on_the_last_screen(folder):
    code, output = ansible(
        folder, "-i", "hosts", "quorate.k8s.analyze", "-e", EXAMPLE, ANSIBLE_FORCE_COLOR="1", **QUIET
    )
    screen = "\n".join(output.splitlines()[-24:])
    assert code == 2
    assert "\x1b[0;31mVerdict: FAIL" in screen
    assert "  - cert-copied on cp2" in screen
    assert "ansible-playbook -i hosts quorate.k8s.remediate --check" in screen
    assert [noise for noise in ("TASK", "PLAY", "fatal:", "Origin:", "failed=1") if noise in output] == []


def test_a_printed_command_logs_in_as_the_users_own_did(folder):
    write(folder, {"key": "", "vault password": "secret"})
    login = ("-u", "bob", "--private-key", "key", "--vault-password-file", "vault password")
    _, output = ansible(folder, "-i", "hosts", "quorate.k8s.analyze", "-e", EXAMPLE, *login, **QUIET)
    assert "-i hosts -u bob --private-key key --vault-password-file 'vault password' quorate.k8s.remediate" in output


def test_a_log_ends_with_its_likeliest_cause(folder):
    write(folder, {"log": 'E0102 10:00:00.000000 1 status.go:71] "etcdserver: mvcc: database space exceeded"\n'})
    _, output = ansible(folder, "-i", "hosts", "quorate.k8s.analyze", "-e", "quorate_from=log", **QUIET)
    assert "etcd-" in output.partition("\nNext: The likeliest cause")[2]


def test_a_schedule_that_cannot_work_is_refused_in_one_sentence(folder):
    given = "quorate_schedule_inventory=/hosts quorate_schedule_user=no-such-user"
    code, output = ansible(folder, "-i", "hosts", "quorate.k8s.schedule", "--check", "-e", given, **QUIET)
    assert code == 2
    assert "Failed: Nothing was installed. This is needed: " in output
    assert "fatal:" not in output


def test_the_callback_shows_other_tasks_and_every_error(folder):
    analyze = {"import_role": {"name": "quorate.k8s.analyze"}}
    tasks = [analyze, {"debug": {"msg": "my own"}}, {**analyze, "vars": {"quorate_now": "{{ missing }}"}}]
    play = [{"hosts": "localhost", "gather_facts": False, "vars": {"quorate_from": "lb.cfg"}, "tasks": tasks}]
    code, output = ansible(write(folder, {"p.yml": json.dumps(play)}), "p.yml", **QUIET)
    assert code == 2
    assert output.index("Verdict: ") < output.index("TASK [debug]") < output.index('"my own"')
    assert "'missing' is undefined" in output
    assert "failed=1" in output


def test_mistakes_in_variables_are_named(folder):
    write(folder, {"host_vars/node.yml": "quorate_zon: a"})
    given = "quorate_timout=3 quorate_backup_passphrase=two Canary quorate_report_dir="
    code, output = ansible(folder, "-i", "hosts", "quorate.k8s.audit", "-e", given, **QUIET)
    said = " ".join(output.split())
    assert code == 2
    assert "quorate_timout. Did you mean quorate_timeout?" in said
    assert "quorate_zon. Did you mean quorate_zone?" in said
    assert "ends at its first space" in said
    assert "Failed: quorate_report_dir is empty" in said
    assert "Canary" not in said


@pytest.mark.parametrize(
    ("playbook", "given", "message"),
    [
        ("backup", "quorate_backup_password=Canary", "would not be encrypted. quorate_backup_password is set"),
        ("backup", "quorate_backup_passphrase=two Canary", "a value in -e was cut at a space"),
        ("reconfigure", "quorate_flag=x", "Did you mean quorate_flags? Nothing was changed"),
    ],
)
def test_a_mistake_stops_what_it_would_have_changed(folder, playbook, given, message):
    code, output = ansible(folder, "-i", "hosts", f"quorate.k8s.{playbook}", "-e", given, **QUIET)
    assert code == 2
    assert message in output
    assert "Canary" not in output


@pytest.mark.parametrize("library", ["cryptography", "requests"])
def test_a_missing_library_gets_ansibles_message(folder, library):
    write(folder, {"sitecustomize.py": f"import sys\nsys.modules[{library!r}] = None\n"})
    arguments = ("-i", "hosts", "quorate.k8s.audit", "-e", "quorate_outside_view=true")
    code, output = ansible(folder, *arguments, PYTHONPATH=str(folder), **QUIET)
    assert code == 2
    assert f"Failed to import the required Python library ({library})" in output


@pytest.mark.parametrize(("verdict", "status"), [("pass", 0), ("warn", 0), ("fail", 1), ("incomplete", 3), (None, 2)])
@pytest.mark.parametrize("name", ["report", "index"])
def test_the_ci_job_has_a_status_for_each_verdict(folder, verdict, status, name):
    """An earlier report is never taken for this run's."""
    report = f"""echo '{{"verdict": "{verdict}"}}' > quorate-report/{name}.json""" if verdict else ""
    write(folder, {"ansible-playbook": f"#!/bin/sh\n{report}\n", "quorate-report/report.json": '{"verdict": "pass"}'})
    (folder / "ansible-playbook").chmod(0o755)
    (script,) = yaml.safe_load((ROOT / "docs/gitlab-ci.yml").read_text())["audit"]["script"]
    done = subprocess.run(["sh", "-c", script], cwd=folder, env={"PATH": f"{folder}:{BIN}:/bin"}, check=False)
    assert done.returncode == status
