"""The rotations of CAs and keys that the hosts know of."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import datetime

from ...module_utils._edits import pem_blocks
from ...module_utils._formats.rotation import AUTHORITIES, BEGUN, FINISHED, NEW, OLD, SIDES, STAGES
from ...module_utils._records.rotations import RotationState
from .cluster import Cluster
from .hosts import Host


@dataclass
class Rotation:
    state: RotationState
    #: The hosts that have its keys.
    holders: list[Host]

    def __str__(self) -> str:
        return f"the rotation of {self.name}"

    @property
    def name(self) -> str:
        return self.state["name"]

    @property
    def stage(self) -> str:
        return self.state["stage"]

    @property
    def is_over(self) -> bool:
        """Whether it was finished, or was rolled back to its beginning."""
        is_at_an_end = self.stage == FINISHED or (self.stage == BEGUN and self.state["is_rollback"])
        return is_at_an_end and self.state["is_complete"]

    @property
    def is_extension(self) -> bool:
        """Whether only the CA's certificate is new. Nothing then has to trust two CAs."""
        return self.name in AUTHORITIES and len(set(self.keys)) == 1

    @property
    def stages(self) -> tuple[str, ...]:
        return (BEGUN, FINISHED) if self.is_extension else STAGES

    @property
    def keys(self) -> list[str]:
        """The fingerprints of the old key and the new."""
        return [pem_blocks.key_of(self.public(side)) or "" for side in (OLD, NEW)]

    def public(self, side: str) -> str:
        return self.state["old"] if side == OLD else self.state["new"]

    def accepted(self, stage: str) -> list[str]:
        return [self.public(side) for side in SIDES[stage]]

    def reached(self, stage: str) -> datetime | None:
        moment = self.state["reached"].get(stage)
        return datetime.fromisoformat(moment.replace("Z", "+00:00")) if moment else None


def hosts(cluster: Cluster) -> list[Host]:
    """Those that take part. A node that was removed may still be in the inventory, and must get no new key."""
    return [host for host in cluster.hosts if host.live and cluster.roles(host)]


def state_on(host: Host, name: str) -> RotationState | None:
    return host.evidence.get("rotations", {}).get(name)


def latest(cluster: Cluster) -> dict[str, Rotation]:
    """By name, also those that are over."""
    keeping = [host for host in cluster.hosts if "rotations" in host.evidence and cluster.roles(host)]
    states = [state for host in keeping for state in host.evidence.get("rotations", {}).values()]
    newest = {state["name"]: state for state in sorted(states, key=lambda state: state["serial"])}
    return {
        name: Rotation(state, [h for h in keeping if (own := state_on(h, name)) and own["id"] == state["id"]])
        for name, state in newest.items()
    }


def under_way(cluster: Cluster) -> dict[str, Rotation]:
    return {name: rotation for name, rotation in latest(cluster).items() if not rotation.is_over}
