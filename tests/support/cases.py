"""A rule's tests are a table: changes to the healthy cluster under which it fires, and near misses."""

from dataclasses import dataclass, field

import pytest

from tests.support.world import World


@dataclass
class Case:
    rule: str
    story: str
    change: object
    fires: bool
    expect: dict = field(default_factory=dict)

    def check(self):
        world = World()
        self.change(world)
        report = world.report()
        assert not [entry for entry in report["not_checked"] if "crashed" in entry["reason"]]
        found = [finding for finding in report["findings"] if finding["rule"] == self.rule]
        expect = dict(self.expect)
        if not self.fires:
            assert found == []
            if expect.get("unknown"):
                assert self.rule in [entry["rule"] for entry in report["not_checked"]]
            return
        assert found, [entry for entry in report["not_checked"] if entry["rule"] == self.rule]
        first = found[0]
        assert all(first[key] for key in ("message", "expected", "actual", "why", "remedy"))
        if "on" in expect:
            assert sorted({finding["host"] for finding in found}, key=str) == expect.pop("on").split()
        if "at" in expect:
            assert expect.pop("at") in world.text(first["host"], first["file"]).split("\n")[first["line"] - 1]
        assert expect.pop("says", "") in first["message"]
        assert {key: first[key] for key in expect} == expect


def fires(rule, story, change, **expect):
    """`on`: the hosts. `at`: text on the line that it points to. `says`: text in its message. Or any of its fields."""
    return Case(rule, story, change, True, expect)


def spares(rule, story, change, *, unknown=False):
    """`unknown`: it must be listed as not checked, too."""
    return Case(rule, story, change, False, {"unknown": unknown})


def table(cases):
    @pytest.mark.parametrize(
        "case", cases, ids=lambda case: f"{case.rule} {'fires' if case.fires else 'spares'}: {case.story}"
    )
    def test(case):
        case.check()

    return test
