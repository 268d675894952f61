import copy

from plugins.plugin_utils._reports import terminal
from tests.support import reports
from tests.support.booting import service
from tests.support.world import IP


def summary(world, **settings):
    return terminal.render(world.report(**settings), "out")


def test_the_verdict_then_the_table_then_the_causes(world):
    lines = summary(world.power_off("cp3")).split("\n")
    assert lines[0].startswith("Verdict: FAIL")
    assert lines[2] == "Which machine can I lose?"
    assert lines[4].split()[:4] == ["cp1", "api-server,", "etcd", "NO"]
    assert [line.split()[1] for line in lines if line.startswith(("CRITICAL", "WARNING"))] == [
        "etcd-no-spare",
        "host-down",
    ]
    assert any("leads to:" in line and "etcd-member-unhealthy on cp3" in line for line in lines)
    assert "  - cp3: unreachable: no route to host" in lines


def test_text_from_hosts_stays_text(world):
    world.haproxy("1h", "3s").haproxy("apiservers", "\x1b]0;x\x07\u202e").unreachable("w1").set(
        "w1", "error", "a\nVerdict: PASS\r\x9b"
    )
    text = summary(world)
    assert text.replace("\n", "").isprintable()
    assert "\\x1b]0;x\\x07\\u202e" in text
    assert "\nVerdict: PASS" not in text


def test_it_stays_short_with_many_workers(world):
    world.client("w1", f"{IP['cp1']}:6443")
    for number in range(2, 200):
        world.hosts[f"w{number}"] = {
            **copy.deepcopy(world.hosts["w1"]),
            "system": {"hostname": f"w{number}"},
            "address": "",
        }
    text = summary(world)
    assert "w1 and 198 more" in text
    assert text.count("\n") < 40


def test_waivers_stay_visible(world):
    waivers = [
        {"rule": "lb-idle-timeout", "reason": "ticket 7"},
        {"rule": "lb-sticky", "reason": "x"},
        {"rule": "host-down", "reason": "x", "until": "2020-01-01"},
    ]
    text = summary(world.haproxy("1h", "3s"), waivers=waivers)
    for expected in (
        "WAIVED   lb-idle-timeout",
        "ticket 7",
        "lb-sticky matches nothing",
        "host-down expired on 2020-01-01",
    ):
        assert expected in text


def test_a_waived_cause_does_not_hide_what_still_counts(world):
    assert "CRITICAL etcd-member-unhealthy" in summary(
        world.power_off("cp3"), waivers=[{"rule": "host-down", "reason": "x"}]
    )


def test_a_message_is_not_repeated_as_what_was_found(world):
    text = " ".join(summary(service(world, "lb1", "haproxy", at_boot=False)).split())
    assert "expected: an enabled unit why:" in text


def test_logs_of_which_nothing_was_read_are_not_called_faultless(world):
    report = {**world.report(), "logs": [{"bytes": 0, "since": None, "notes": []}]}
    assert "Logs: not one line was read." in terminal.render(report, "out")


def whole_summary(world, folder):
    return terminal.render(reports.written(world, folder), "out", launcher="play -i mine")


def test_a_healthy_summary_has_nothing_of_harmless_log_lines(tmp_path):
    text = whole_summary(reports.healthy(), tmp_path)
    assert "Logs" not in text
    assert "Next:" not in text


def test_a_finding_names_its_command_and_the_last_screen_has_all_that_matters(tmp_path):
    lines = whole_summary(reports.broken(), tmp_path).split("\n")
    assert "    command:  play -i mine quorate.k8s.remediate -e quorate_fix=lb-idle-timeout" in lines
    screen = "\n".join(lines[-22:])
    assert "\nVerdict: FAIL" in screen
    assert "  - lb-idle-timeout on lb1 and lb2: " in screen
    assert "play -i mine quorate.k8s.remediate --check --diff -e quorate_allow_restarts=true" in screen


def test_a_lost_quorum_comes_before_any_repair_and_its_command_changes_nothing(world, tmp_path):
    ending = whole_summary(world.haproxy("1h", "3s").lose_quorum(), tmp_path).partition("\nNext: ")[2]
    assert ending.index("quorate.k8s.recover_quorum --check") < ending.index("Then: ")


def test_what_could_not_be_read_is_the_next_thing_to_fix(world, tmp_path):
    assert 'Next: Fix what is listed under "Not checked"' in whole_summary(world.unreachable("w1"), tmp_path)
