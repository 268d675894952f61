"""From a seed and a trial's number to a fault. Nothing here touches the lab."""

from __future__ import annotations

from dataclasses import replace
from random import Random

from lab.campaign import harmless, host_faults, network_faults, object_faults
from lab.campaign.fault import Fault
from lab.campaign.survey import Survey

KINDS = {
    "network": network_faults.draw,
    "file": host_faults.file,
    "unit": host_faults.unit,
    "image": host_faults.image,
    "flag": host_faults.flag,
    "environment": host_faults.environment,
    "admission": object_faults.admission,
    "rbac": object_faults.rbac,
    "harmless": harmless.draw,
}
#: Each twelve trials have these kinds, in an order that the seed decides.
ROUND = (*KINDS, "network", "file", "harmless")


def draw(survey: Survey, seed: int, trial: int) -> Fault:
    """Trials count from 1. None depends on those before it."""
    number, place = divmod(trial - 1, len(ROUND))
    kind = Random(f"{seed} round {number}").sample(ROUND, len(ROUND))[place]
    return replace(KINDS[kind](survey, Random(f"{seed} trial {trial}")), kind=kind)
