"""Whether a host would be back in service after a reboot."""

from __future__ import annotations

from .._judging import Judgement
from .._model.cluster import Cluster
from .._model.hosts import Host
from .outcome import Outcome, unknown


def returns(cluster: Cluster, judgement: Judgement, host: Host) -> Outcome:
    return unknown(f"what {host} starts at boot")
