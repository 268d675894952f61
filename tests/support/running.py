"""A whole procedure, against hosts that answer as they are told to."""

import copy
import json
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

from plugins.module_utils._protocol import messages, requests
from plugins.module_utils._protocol.requests import Envelope, Reply
from plugins.plugin_utils._audit import auditing
from plugins.plugin_utils._audit.settings import Settings
from plugins.plugin_utils._collecting import follow_up
from plugins.plugin_utils._collecting.spool import Spool
from plugins.plugin_utils._engine import runner
from plugins.plugin_utils._engine.agenda import Audit, Calls
from plugins.plugin_utils._engine.run import Exchange, NoAnswerError, Run, Variables
from plugins.plugin_utils._fixes.catalog import FIXES
from plugins.plugin_utils._fixes.options import Options
from plugins.plugin_utils._procedures import catalog
from plugins.plugin_utils._reports import recording
from tests.support.drills import samples
from tests.support.world import IP, OK

#: In place of an answer: none arrives, or Ansible fails before it asks.
LOST, CRASH = object(), object()
_audits = {}


def refused(reason):
    return Reply(refused=reason)


def workloads(**found):
    """The answer to ListWorkloads."""
    nothing = {"pods": [], "last": [], "single": [], "unowned": [], "blocked": {}, "held": []}
    return requests.Workloads(**{**nothing, **found})


def surveyed(**found):
    """The answer to SurveyUpgrade, from a host with room on its disks."""
    return requests.UpgradeSurvey(**{"free_for_images": 2**40, "free_for_backup": 2**40, **found})


def at_step(kind, answer):
    """An answer to Apply, for the steps of that kind of target only."""
    return lambda request: answer if request.change.target.kind == kind else None


class Sent(NamedTuple):
    name: str
    host: str
    request: requests.Request


@dataclass
class Controller:
    """`answers` replace those of a host on which all goes well. They are by the request's name and the host, or by the
    name alone. Each may be a function of the request, which returns None for the usual one."""

    world: object
    answers: dict
    sent: list = field(default_factory=list)
    #: What Ansible was given to do, and what the user was shown.
    tasks: list = field(default_factory=list)
    output: str = ""
    run: Run = None

    def on(self, name):
        return [call.host for call in self.sent if call.name == name]

    def requests(self, name):
        return [call.request for call in self.sent if call.name == name]

    def trace(self, *names):
        """The requests of these names, each as "HOST NAME". An Apply is given as the kind of its target."""
        return [
            f"{host} {request.change.target.kind if name == 'Apply' else name}"
            for name, host, request in self.sent
            if name in names
        ]

    def send(self, host, envelope, seconds, parcel):
        request = messages.loads(messages.dumps(envelope), Envelope).request
        name = type(request).__name__
        self.sent.append(Sent(name, host, request))
        answer = self.answers.get((name, host), self.answers.get(name))
        answer = (answer(request) if callable(answer) else answer) or self._usual(host, request)
        if answer is LOST:
            raise NoAnswerError("unreachable")
        if answer is CRASH:
            raise RuntimeError
        if parcel and parcel.is_fetched:
            parcel.path.touch()
        reply = answer if isinstance(answer, Reply) else Reply(answer)
        times = self.world.hosts[host].get("call", {"started": 0, "finished": 0})
        return Exchange(messages.loads(messages.dumps(reply), Reply), **times)

    def _usual(self, host, request):
        if isinstance(request, requests.Rehearse):
            return requests.Rehearsals([requests.Rehearsal("+") for _ in request.changes])
        return {
            "TakeLock": requests.LockState(None),
            "WatchLock": requests.LockState(None),
            "Read": requests.Evidence(self.world.hosts[host]),
            "Apply": requests.Applied("+", {}),
            "Settle": requests.Settled([]),
            "Undrain": requests.Settled([]),
            "SurveyProofs": requests.Proofs({"the kubelet is admitted": None}),
            "ListWorkloads": workloads(),
            "Uncordon": requests.Settled([]),
            "FindUsers": requests.Users([]),
            "SurveyUpgrade": surveyed(),
            "RequestCertificates": requests.Pems(["csr"] * 20),
            "SignCertificates": requests.Pems(["signed"] * 20),
            "StartTraffic": requests.Started(-1),
            "ObserveTraffic": requests.Observed(1, over_budget=False),
            "EndOutage": requests.OutageEnded(0, 20, None),
            "EndTraffic": requests.Samples(samples((0, 2)) if isinstance(request, requests.EndTraffic) else []),
        }.get(type(request).__name__, requests.Done())

    def show(self, text):
        self.output += f"{text}\n"

    def read_aws(self, spool):
        pass

    def passphrase(self):
        return ""


def with_workers(world, *names):
    """More Ready workers like w1. wN is at 192.0.2.3N."""
    for name in names:
        address = f"192.0.2.3{name[1:]}"
        world.hosts[name] = json.loads(
            json.dumps(world.hosts["w1"]).replace(IP["w1"], address).replace('"w1"', f'"{name}"')
        )
        node = {"name": name, "addresses": [address]}
        world.object("nodes", lambda nodes, node=node: [*nodes, {**nodes[-1], **node}])
    return world


def alone(world):
    """cp1 is the whole control plane."""
    for host in ("cp2", "cp3"):
        del world.hosts[host]
        world.haproxy(f"    server {host}", f"    # server {host}")
    world.members(lambda members: [member for member in members if member["name"] == "cp1"])
    endpoints = world.hosts["cp1"]["etcd"]["endpoints"]
    for url in [url for url in endpoints if IP["cp2"] in url or IP["cp3"] in url]:
        del endpoints[url]
    objects = world.hosts["cp1"]["apiserver"]["objects"]
    objects["nodes"]["value"] = [node for node in objects["nodes"]["value"] if node["name"] in world.hosts]
    objects["endpoints"]["value"] = {f"{IP['cp1']}:6443": OK}
    return world


def remember_audits(monkeypatch):
    """The same evidence is judged only once, also across tests. Judging takes most of a procedure's time."""

    def remembered(snapshot, settings, evaluate=auditing.evaluate):
        text = json.dumps(snapshot)
        if (key := (text, repr(settings))) not in _audits:
            _audits[key] = evaluate(json.loads(text), settings)
        return _audits[key]._replace(report=copy.deepcopy(_audits[key].report))

    monkeypatch.setattr(auditing, "evaluate", remembered)


def owned_by(platform, monkeypatch):
    """The world, as if that installer had made it."""

    def evaluated(snapshot, settings, evaluate=auditing.evaluate):
        audit = evaluate(snapshot, settings)
        return audit._replace(cluster=replace(audit.cluster, platform=platform))

    monkeypatch.setattr(auditing, "evaluate", evaluated)


def procedures(world, folder: Path, monkeypatch):
    """Gives a function that runs a procedure on the world, and returns its Controller."""
    monkeypatch.setattr(Spool, "snapshot", lambda spool: {**world.snapshot, "hosts": spool.read()})
    # The reports have tests of their own, and take long to write.
    monkeypatch.setattr(recording, "record", lambda *_, **__: (None, ""))

    def run(name, answers=(), *, order=None, agenda=None, host="cp2", check=False, fix=(), settings=None, **options):
        spool, controller, procedure = Spool(folder), Controller(world, dict(answers)), catalog.named(name)
        spool.expect(list(world.hosts))
        companions = tuple(options.pop("companions", ()))
        chosen = Options(frozenset(fix or FIXES), **{"allow_restarts": True, **options})
        variables = Variables(host, chosen, Settings.parse(settings or {}), check, True, folder, 4, 9, None, companions)
        first = Run(procedure, variables, spool, procedure.playbook)
        runner.Runner(first, list(agenda or procedure.agenda(first, **order or {}))).save(folder)
        while _perform(world, spool, controller):
            pass
        return controller

    return run


def _perform(world, spool, controller):
    """One round of the role's tasks. The runner is saved and loaded as often as there."""
    with runner.resumed(spool.folder, controller) as resumed:
        task, controller.run = resumed.advance(), resumed.run
    controller.tasks.append(task.title if isinstance(task, Calls) else task)
    for host in spool.hosts() if isinstance(task, Audit) else []:
        spool.put(host, world.hosts[host])
        spool.put_note(host, follow_up.note(host, world.hosts[host]))
    for index in range(len(task.calls) if isinstance(task, Calls) else 0):
        try:
            with runner.resumed(spool.folder, controller) as resumed:
                resumed.make_call(index)
        except RuntimeError:
            continue
    return task
