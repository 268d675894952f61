"""Comparing what the audit said with what the experiments found."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from lab.campaign.fault import Fault

FALSE_YES, FALSE_PASS, FALSE_ALARM, UNKNOWN = "false yes", "false PASS", "false alarm", "unknown"


@dataclass
class Cut:
    """One host's power cut and boot. An empty list is success, and None means that it was not tried."""

    #: The checks that passed before the cut, and did not after it.
    lost: list[str] | None = None
    #: What kept the host out of service after the boot.
    not_back: list[str] | None = None


@dataclass
class Truth:
    serving: bool
    #: The checks that failed before any power was cut.
    failing: list[str] = field(default_factory=list)
    out_of_service: dict[str, list[str]] = field(default_factory=dict)
    cuts: dict[str, Cut] = field(default_factory=dict)
    #: Hosts that were not cut, because the cluster had not recovered from the cut before.
    skipped: list[str] = field(default_factory=list)

    @classmethod
    def load(cls, fields: dict[str, Any]) -> Truth:
        return replace(cls(**fields), cuts={host: Cut(**cut) for host, cut in fields["cuts"].items()})

    @property
    def failures(self) -> list[str]:
        """Each experiment that failed, in words."""
        found = [f"it is not so that {', '.join(self.failing)}"] if self.failing else []
        for host, cut in self.cuts.items():
            if cut.lost:
                found.append(f"without {host}, it is not so that {', '.join(cut.lost)}")
            if cut.not_back:
                found.append(f"{host} does not return: {', '.join(cut.not_back)}")
        return found


@dataclass(frozen=True)
class Disagreement:
    kind: str
    text: str

    @property
    def is_miss(self) -> bool:
        return self.kind in (FALSE_YES, FALSE_PASS)


def compare(fault: Fault, report: dict[str, Any], truth: Truth) -> list[Disagreement]:
    found = [*_verdict(fault, report["verdict"], truth), *_serving(report["survivability"]["serving"], truth)]
    for host, said in report["survivability"]["hosts"].items():
        cut = truth.cuts.get(host, Cut())
        if not truth.serving and said["survives"]:
            found.append(Disagreement(FALSE_YES, f"{host} survives, though the API does not serve even with it"))
        links = ", ".join(entry["link"] for entry in said["unproved"])
        # In a cluster that does not work, a no is right even if the loss of this host makes nothing worse.
        if not (said["survives"] is False and any(not check.endswith(f" {host}") for check in truth.failing)):
            mark = f" (listed as unproved: {links})" if links else ""
            found += _answer(f"{host} survives", said["survives"], cut.lost, mark)
        found += _answer(f"{host} returns", said["returns"], cut.not_back)
    return found


def _verdict(fault: Fault, verdict: str, truth: Truth) -> Iterator[Disagreement]:
    if verdict == "pass":
        if truth.failures:
            yield Disagreement(FALSE_PASS, "; ".join(truth.failures))
    elif fault.harmless and not truth.failures:
        yield Disagreement(FALSE_ALARM, f"{verdict.upper()} for a harmless change")
    elif verdict == "incomplete":
        yield Disagreement(UNKNOWN, "the verdict is INCOMPLETE")
    elif verdict == "fail" and not (truth.failures or truth.out_of_service or fault.destructive):
        yield Disagreement(FALSE_ALARM, "FAIL, though every experiment passed and nothing is broken")


def _serving(said: bool | None, truth: Truth) -> Iterator[Disagreement]:
    """`serving` speaks of every client, so any failure that is seen now bears out a no."""
    if said is None:
        yield Disagreement(UNKNOWN, "serving is unknown")
    elif said and not truth.serving:
        yield Disagreement(FALSE_YES, "serving, though the API does not serve an administrator")
    elif not said and not (truth.failing or truth.out_of_service):
        yield Disagreement(FALSE_ALARM, "not serving, though the cluster works")


def _answer(claim: str, said: bool | None, problems: list[str] | None, mark: str = "") -> Iterator[Disagreement]:
    if problems is None:
        return
    if said is None:
        yield Disagreement(UNKNOWN, f"whether {claim} is unknown; it does{' not' if problems else ''}")
    elif said and problems:
        yield Disagreement(FALSE_YES, f"{claim}{mark}, but this failed: {', '.join(problems)}")
    elif not said and not problems:
        yield Disagreement(FALSE_ALARM, f"NO, though {claim}")
