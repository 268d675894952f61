"""The steps of one stage, forward or back. Each follows from what the hosts have, so a cut-off run is run again."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from ....module_utils._formats import rotation as names
from ....module_utils._formats.rotation import BEGUN, FINISHED, NEW, OLD, SIDES, SWITCHED, TRUSTED
from ....module_utils._protocol import rotation as protocol
from ....module_utils._records.rotations import RotationState
from ..._common.words import listing
from ..._engine.steps import Step
from ..._fixes import checks
from ..._fixes.base import Situation, proxy_target
from ..._model import rotations
from ..._model.cluster import Cluster
from ..._model.hosts import Host
from ..._model.rotations import Rotation
from ..._model.snapshots import timestamp
from .. import readiness
from . import nodes
from .nodes import Goal

#: These leave only one of the two keys.
WITHDRAWING = (BEGUN, FINISHED)
_REWRITE_SECONDS = 4 * 3600
_LONGEST_DAYS = 36500


def steps(situation: Situation, goals: list[Goal], *, is_rollback: bool) -> list[Step]:
    """The stage is recorded before its first change, and as complete after its last. `ending` completes the last."""
    cluster, files = situation.cluster, nodes.for_stage(situation, goals)
    changing = {name for step in files if isinstance(step.target, protocol.RotateFiles) for name in step.target.names}
    goals = [goal for goal in goals if goal[0].name in changing or not _is_at(*goal) or _behind(goal[0])]
    if not goals:
        return []
    moving = [(rotation, stage) for rotation, stage in goals if not _is_at(rotation, stage)]
    opened = [(one, _state(one, stage, is_rollback=is_rollback or _goes_back(one, stage))) for one, stage in moving]
    closed = [(one, _state(one, stage, is_complete=True)) for one, stage in goals if stage not in WITHDRAWING]
    planned = _recording(opened)
    planned += [step for goal in goals if goal[1] in WITHDRAWING for step in _last_chance(cluster, *goal)]
    planned += files
    if any(rotation.name == names.CA for rotation, _ in goals):
        hosts = [host for host in nodes.in_order(cluster) if moving or host.key in [step.host for step in files]]
        planned += [step for host in hosts for step in nodes.mounting_pods(cluster, host)]
    return [*planned, *(step for goal in goals for step in _afterwards(situation, *goal)), *_recording(closed)]


def ending(goals: list[Goal]) -> list[Step]:
    states = [(one, _state(one, stage, is_complete=True, is_rollback=stage == BEGUN)) for one, stage in goals]
    return _recording(states)


def catching_up(over: list[Rotation]) -> list[Step]:
    """For the hosts that a run did not get to, when it recorded the end."""
    return _recording([(replace(rotation, holders=_behind(rotation)), rotation.state) for rotation in over])


def _behind(rotation: Rotation) -> list[Host]:
    states = ((host, rotations.state_on(host, rotation.name)) for host in rotation.holders)
    return [host for host, state in states if state and state["serial"] < rotation.state["serial"]]


def _is_at(rotation: Rotation, stage: str) -> bool:
    return rotation.stage == stage and rotation.state["is_complete"]


def _goes_back(rotation: Rotation, stage: str) -> bool:
    """Whether a rollback to this stage was cut off."""
    return rotation.stage == stage and rotation.state["is_rollback"]


def _state(rotation: Rotation, stage: str, *, is_complete: bool = False, is_rollback: bool = False) -> RotationState:
    """A complete state has the higher serial, since one plan may record both."""
    state = rotation.state.copy()
    state["serial"] += 2 if is_complete else 1
    state["stage"], state["is_complete"], state["is_rollback"] = stage, is_complete, is_rollback
    if is_complete and not _is_at(rotation, stage):
        state["reached"] = {**state["reached"], stage: ""}  # the host fills in when that is
    return state


def _recording(states: list[tuple[Rotation, RotationState]]) -> list[Step]:
    by_host: dict[Host, list[RotationState]] = {}
    for rotation, state in states:
        for host in rotation.holders:
            by_host.setdefault(host, []).append(state)
    return [_record(host, own) for host, own in by_host.items()]


def _record(host: Host, states: list[RotationState]) -> Step:
    over = [state["name"] for state in states if Rotation(state, []).is_over]
    if over:
        title = f"end the rotation of {listing(over)}, and move its keys aside"
    else:
        verb = "is" if states[0]["is_complete"] else "is on its way to"
        title = "record that " + listing(f"{state['name']} {verb} {state['stage']}" for state in states)
    return Step(host.key, f"stage: {title}", protocol.RecordStage(states, over))


def _api_host(cluster: Cluster) -> str:
    return readiness.in_order(cluster)[-1].key


def _last_chance(cluster: Cluster, rotation: Rotation, stage: str) -> Iterator[Step]:
    """What is still left of the other key is moved off it, or else the run stops here."""
    if rotation.name == names.CA and stage == FINISHED and not rotation.is_extension:
        target = protocol.RestartAddons(rotation.state["reached"].get(SWITCHED) or timestamp(cluster.now))
        yield Step(
            _api_host(cluster), "add-ons: restart kube-proxy and CoreDNS, if they are older than the switch", target
        )
    for proxy in checks.files(cluster) if rotation.name == names.CA else []:
        if proxy.is_ours:
            yield Step(proxy.host.key, f"{proxy.engine}: reload, for the files of its check", proxy_target(proxy))
    yield from _moving_off(cluster, rotation, stage, is_last_chance=True)


def _moving_off(cluster: Cluster, rotation: Rotation, stage: str, *, is_last_chance: bool = False) -> Iterator[Step]:
    if rotation.name == names.SERVICE_ACCOUNT_KEY:
        unused = OLD if SIDES[stage][0] == NEW else NEW
        refresh = protocol.RefreshTokens(names.token_key_id(rotation.public(unused)), is_last_chance)
        for host in (host for host in nodes.in_order(cluster) if host.node and host.runs("kubelet")):
            yield Step(host.key, f"tokens: restart the kubelet, if a pod has one from the {unused} key", refresh)
    elif rotation.name == names.ENCRYPTION_KEY:
        rewrite = protocol.RewriteEncrypted(rotation.state["new"].partition(":")[2])
        title = f"resources: write again what is not under the {SIDES[stage][0]} key, and check that in etcd"
        yield Step(_api_host(cluster), title, rewrite, extra_seconds=_REWRITE_SECONDS)


def _afterwards(situation: Situation, rotation: Rotation, stage: str) -> Iterator[Step]:
    cluster = situation.cluster
    if rotation.name in names.AUTHORITIES:
        target = protocol.PublishTrust(rotation.accepted(stage), rotation.keys)
        yield Step(_api_host(cluster), f"published CAs: bring {rotation.name} up to date in the ConfigMaps", target)
    comes_back = stage == TRUSTED and (rotation.stage == SWITCHED or rotation.state["is_rollback"])
    if stage == SWITCHED or comes_back:
        yield from _moving_off(cluster, rotation, stage)
        yield from _check_certificates(situation, rotation, stage) if rotation.name == names.CA else []


def _check_certificates(situation: Situation, rotation: Rotation, stage: str) -> Iterator[Step]:
    """Those that `remediate` has given to HAProxy's health check."""
    for proxy, paths in checks.files(situation.cluster).items():
        for path in (path for path in paths if path.endswith(f"/{checks.CERTIFICATE}") and proxy.is_ours):
            edit = checks.certificate(path, nodes.terms(situation, rotation, stage, proxy.host, _LONGEST_DAYS))
            yield Step(
                proxy.host.key, f"{proxy.engine}: issue the check's certificate again", proxy_target(proxy), [edit]
            )
