"""Rotations of a CA or a key that have begun and are not over."""

from __future__ import annotations

from ...module_utils._formats import rotation as names
from ...module_utils._formats.source import Setting
from .._common.words import duration, listing
from .._findings.finding import INFO, WARNING
from .._findings.rule import Fault, Results, rule
from .._model import rotations
from .._model.cluster import Cluster
from .._model.rotations import Rotation
from . import needs

_ROLLBACK = "quorate.k8s.rollback -e quorate_allow_restarts=true"
_MEANINGS = {
    names.BEGUN: "the new key is not in use",
    names.TRUSTED: "both are accepted, and the old is in use",
    names.SWITCHED: "the new is in use, and the old is still accepted",
}


def _command(rotation: Rotation, until: str) -> str:
    return f"quorate.k8s.rotate -e quorate_rotate={rotation.name} -e quorate_rotate_until={until}"


def _place(rotation: Rotation) -> Setting[str]:
    return Setting("", names.state_path(rotation.name))


@rule(
    "rotation-under-way",
    INFO,
    WARNING,
    needs=[needs.live],
    why="Until the last stage the old CA or key still works, also for whoever has stolen it.",
    remedy="Go on with `quorate.k8s.rotate`, or go back with `quorate.k8s.rollback`.",
    fails="The CA was switched two months ago, and the old one is still accepted",
    passes="The rotation was finished",
)
def under_way(cluster: Cluster) -> Results:
    """Names the stage of each rotation. It is a warning if a run stopped between two stages, or if the stage has
    lasted for `rotation_warning_days`."""
    for rotation in rotations.under_way(cluster).values():
        host, stage = rotation.holders[0], rotation.stage
        if not rotation.state["is_complete"]:
            way = "on its way back to" if rotation.state["is_rollback"] else "on its way to"
            goal = stage if stage != names.BEGUN else names.TRUSTED
            again = _ROLLBACK if rotation.state["is_rollback"] else _command(rotation, goal)
            message = f"{rotation} is half way: it is {way} the stage {stage}"
            remedy = f"Unless a run is still at work, run `{again}`."
            actual = f"a part of {stage}"
            yield Fault(host, _place(rotation), message, "a whole stage", actual, WARNING, remedy, command=again)
            continue
        age = (cluster.now - (rotation.reached(stage) or cluster.now)).total_seconds()
        is_old = age > cluster.limits.rotation_warning_days * 86400
        going_on = _command(rotation, names.STAGES[names.STAGES.index(stage) + 1])
        yield Fault(
            host,
            _place(rotation),
            f"{rotation} is at the stage {stage}: {_MEANINGS[stage]}",
            names.FINISHED,
            f"{stage}, for {duration(max(age, 0))}",
            WARNING if is_old else INFO,
            f"To go on, run `{going_on}`.",
            command=going_on,
        )


@rule(
    "rotation-broken",
    WARNING,
    needs=[needs.live],
    why="Clients that know only one of the two CAs or keys fail on this host, now or at the next stage.",
    remedy="Run `quorate.k8s.rotate` again for the same stage. Until the rotation is over, do not use "
    "`kubeadm certs renew` or `kubeadm upgrade`.",
    fails="`kubeadm certs renew` has left admin.conf with one CA of the two",
    passes="Every kubeconfig trusts both CAs",
)
def broken(cluster: Cluster) -> Results:
    """A host's files are not as the stage of a rotation needs them. That follows from `kubeadm certs renew`, from a
    join, and from a node that was down."""
    for rotation in rotations.under_way(cluster).values():
        from .._model import rotated_files  # noqa: PLC0415

        for host in rotations.hosts(cluster) if rotation.state["is_complete"] else []:
            differences = rotated_files.differences(cluster, rotation, rotation.stage, host)
            if found := [one for one in differences if not one.is_kubelets_own]:
                yield Fault(
                    host,
                    Setting("", found[0].path),
                    f"{rotation} is at the stage {rotation.stage}, and {found[0].path} {found[0].flaw}",
                    f"the files of the stage {rotation.stage}",
                    f"other content in {listing(one.path for one in found)}",
                    remedy=f"Run `{_command(rotation, rotation.stage)}`, which puts it right.",
                    command=_command(rotation, rotation.stage),
                )
