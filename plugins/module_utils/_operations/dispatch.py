"""From a request to its handler."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import nullcontext
from typing import Any

from .._collect.collect import collect
from .._errors import RefusedError
from .._host import lease
from .._host.context import Context
from .._probes import carriers
from .._probes.reading import explain
from .._probes.session import ProbeError
from .._protocol import requests, rotation
from .._protocol.messages import Message
from .._protocol.requests import Envelope, Reply
from .._system.system import System
from . import (
    await_cluster,
    certificates,
    endpoint,
    outage,
    reconfiguring,
    steps,
    unfinished,
    upgrade_survey,
    witness,
    workloads,
)
from .rotation import dependents, keys


def _read(context: Context, request: requests.Read) -> requests.Evidence:
    """By now the controller knows what an audit's second call would ask, so this call does both."""
    evidence = collect(context.timeout, context.key, context.kubeconfig, survey=request.survey)
    return requests.Evidence({**evidence, "carriers": carriers.probe(request.targets, context.timeout)})


HANDLERS: dict[type[Message], Callable[[Context, Any], Message]] = dict(
    [
        requests.Read.handled_by(_read),
        requests.AwaitCluster.handled_by(await_cluster.await_cluster),
        requests.Rehearse.handled_by(steps.rehearse),
        requests.Apply.handled_by(steps.apply),
        requests.Settle.handled_by(unfinished.settle),
        requests.Drain.handled_by(steps.drain),
        requests.Undrain.handled_by(unfinished.undo_temporary),
        requests.Pause.handled_by(reconfiguring.pause),
        requests.SurveyProofs.handled_by(await_cluster.survey_proofs),
        requests.Prove.handled_by(await_cluster.prove),
        requests.ListWorkloads.handled_by(workloads.list_workloads),
        requests.Evict.handled_by(workloads.evict),
        requests.Uncordon.handled_by(workloads.uncordon),
        requests.FindUsers.handled_by(endpoint.find_users),
        requests.SurveyUpgrade.handled_by(upgrade_survey.survey_upgrade),
        requests.RequestCertificates.handled_by(certificates.request_certificates),
        requests.SignCertificates.handled_by(certificates.sign_certificates),
        rotation.MakeTransportKey.handled_by(keys.make_transport_key),
        rotation.EncryptRotation.handled_by(keys.encrypt_rotation),
        rotation.FindDependents.handled_by(dependents.find),
        requests.StartTraffic.handled_by(witness.start),
        requests.ObserveTraffic.handled_by(witness.observe),
        requests.EndOutage.handled_by(outage.end),
        requests.EndTraffic.handled_by(witness.end),
    ]
)


def perform(system: System, call: Envelope, digest_key: str) -> Reply:
    name = type(call.request).__name__
    if not (handler := HANDLERS.get(type(call.request))):
        return Reply(refused=f"a host has no request {name}")
    context = Context(system, call.timeout, call.ready_timeout, call.kubeconfig, call.run, digest_key, call.parcel)
    try:
        with lease.held(system, call.run) if call.locked else nullcontext():
            answer = handler(context, call.request)
    except (RefusedError, ProbeError) as error:
        return Reply(refused=str(error), notes=context.notes)
    except OSError as error:
        return Reply(refused=f"{error.filename or name.lower()}: {explain(error)}", notes=context.notes)
    return Reply(answer, notes=context.notes)
