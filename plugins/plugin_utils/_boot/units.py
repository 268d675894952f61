"""Units that would not start, and programs that refuse what is on disk."""

from __future__ import annotations

import re

from ...module_utils._formats.program import CONTROL_PLANE, DAEMONS, ETCD, PROXIES
from ...module_utils._records.boot import Service
from .._common.words import listing
from .._findings.rule import Cause
from .._model import last_words
from .._model.cluster import Cluster
from .._model.hosts import Host
from . import obstacles
from .obstacles import Doubt, Found, Obstacle, at, wont_restart

_BAD_FLAG = re.compile(
    r"unknown (?:shorthand )?flag|flag provided but not defined|flag needs an argument|bad flag syntax|unknown command"
    r'|invalid argument .* for \\?"-|invalid (?:boolean )?value .* for (?:flag )?-|[Uu]nknown option'
    r"|validate kubelet flags|unrecognized feature gate|does not take any arguments|is not a valid flag"
    r"|does not accept its command line|admission-plugins plugin .* is unknown"
)
_FLAG_NAME = re.compile(r"(?:unknown flag: --|not defined: -+)([\w-]+)")
_RUNTIMES = ("containerd", "crio", "dockerd", "cri-dockerd")
#: What also explains a program's refusal, or its failing.
_EXPLANATIONS = (
    "flag-rejected kubelet-cert-invalid lb-config-invalid lb-cannot-bind host-address-changed host-cgroup-driver "
    "etcd-data-damaged api-file-missing config-rejected"
).split()


def not_started(cluster: Cluster, host: Host) -> Found:
    for name, service in obstacles.services(cluster, host).items():
        problems = list(_of_unit(host, name, service))
        yield from problems
        yield from _unproved(name, service)
        if not any(isinstance(problem, Obstacle) for problem in problems):
            yield from _of_program(host, name, service)


def _of_unit(host: Host, name: str, service: Service) -> Found:
    unit, place = service["unit"], at(service["file"])
    if service.get("by_hand") and not service["file"]:
        message = f"{name} was started by hand, and no unit would start it at boot"
        yield Obstacle(None, message, "an enabled unit", f"Write a unit for {name}, and enable it.")
    elif flaw := service.get("flaw"):
        unmask = f"Run `systemctl unmask {unit}`." if flaw == "is masked" else None
        remedy = unmask or "Put the unit's file back, from its package or from another host."
        yield Obstacle(place, f"{name} would not start at boot: {unit} {flaw}", "a unit that loads", remedy)
    elif not service.get("at_boot") and service.get("managers"):
        yield Doubt(f"whether {listing(service['managers'])} starts {unit}, which is not enabled")
    elif not service.get("at_boot"):
        state = "is enabled only until the next boot" if service.get("until_reboot") else "is not enabled"
        message = f"{name} would not start at boot: {unit} {state}"
        yield Obstacle(place, message, "an enabled unit", f"Run `systemctl enable {unit}`.")
    for other, trouble in service.get("requires", {}).items():
        message = f"{name} would not start at boot: {unit} requires {other}, which {trouble}"
        yield Obstacle(place, message, f"{other} can start", f"Repair {other}, or remove the dependency.")
    if conditions := service.get("conditions"):
        message = f"{name} would not start at boot: {unit} has {listing(conditions)}, which does not hold"
        follows = [Cause("host-will-not-return", host, [one.partition("=")[2] for one in conditions])]
        remedy = "Put the file back, or correct the condition."
        yield Obstacle(place, message, "conditions that hold", remedy, follows=follows)


def _unproved(name: str, service: Service) -> Found:
    unit = service["unit"]
    for other, trouble in service.get("wants", {}).items():
        yield Doubt(f"whether {name} can do without {other}, which {trouble}")
    for other in service.get("orphans", []):
        yield Doubt(f"whether {name} needs {other}, which ran before it in this boot and would not run in the next")
    for path in service.get("altered", []):
        message = f"{path} is the build that {name} runs, and its bytes have changed, so it is probably damaged"
        yield Obstacle(at(path), message, "the file as it was installed", "Install its package again.", stops=None)
    if cycle := service.get("cycle"):
        message = f"{unit} is in an ordering cycle with {listing(cycle)}, so a boot would leave one of them out"
        yield Obstacle(
            at(service["file"]), message, "no cycle", "Remove one `After=` or `Before=` of them.", stops=None
        )
    if service.get("new_arguments"):
        yield Doubt(f"whether {name} works with the arguments that {unit} has got since it started")
    if untested := service.get("untested"):
        yield Doubt(f"whether {unit} starts with {listing(untested)}: its file has changed since it started")


def _of_program(host: Host, name: str, service: Service) -> Found:
    test, state = service.get("test", {}), service.get("state", {})
    # A file that is named as the cause has a finding of its own.
    if any(note["program"] == name and "flaw" in note for note in host.boot["files"]):
        return
    follows = [Cause(rule, host) for rule in _EXPLANATIONS]
    if test.get("ok") is False and not _BAD_FLAG.search(test["message"]):
        message = f"{name} would refuse its settings: {test['message']}"
        place, remedy = (
            at(test.get("file") or service["file"]),
            f"Correct the setting, then restart {name} to see it load.",
        )
        yield Obstacle(place, message, "settings that load", remedy, follows=follows, risk=wont_restart(host, name))
    elif "skipped" in test:
        change = "has changed since it started" if service["running"] else "is not running"
        yield Doubt(f"whether {name} would start: it {change}, and {test['skipped']}")
    is_looping = state.get("SubState") == "auto-restart" or (service["running"] and state.get("NRestarts", "0") != "0")
    if test.get("ok") is not False and (is_looping or state.get("Result", "success") != "success"):
        yield _failing(host, name, service, follows)


def _failing(host: Host, name: str, service: Service, follows: list[Cause]) -> Obstacle | Doubt:
    """The verdict on a unit that keeps failing.

    A unit that has given up may have been repaired since. One may also fail for want of what a boot would start.
    """
    state, quote = service["state"], last_words.quoted(host, name)
    waits = name in (ETCD, *CONTROL_PLANE) or any(
        not other["running"]
        for program, other in host.boot.get("services", {}).items()
        if program in _RUNTIMES and program != name
    )
    if (state.get("SubState"), state.get("Result")) != ("auto-restart", "exit-code") or waits:
        return Doubt(f"whether {name} would stay up: it has just failed{quote}")
    remedy = f"Read `journalctl -u {service['unit']}`, and remove the cause."
    return Obstacle(
        at(service["file"]), f"{name} exits at every start{quote}", "a program that stays up", remedy, follows=follows
    )


def rejected_flags(cluster: Cluster, host: Host) -> Found:
    for name, service in obstacles.services(cluster, host).items():
        test = service.get("test", {})
        if test.get("ok") is False and _BAD_FLAG.search(test["message"]):
            message, place = f"{name} rejects a flag: {test['message']}", at(test.get("file") or service["file"])
            yield Obstacle(place, message, "flags that this version knows", risk=wont_restart(host, name))
    for name, program in host.configured.items():
        line = last_words.fatal_line(host, name) if program.origin == "pod" else ""
        named = _FLAG_NAME.search(line)
        flag = program.flag(named[1].replace("_", "-")) if named else None
        if _BAD_FLAG.search(line) and (flag or not (named or host.runs(name))):
            message = f"{name} rejects a flag{last_words.quoted(host, name)}"
            yield Obstacle(flag or program, message, "flags that this version knows")
    for name, proposed in host.proposed.items():
        if _BAD_FLAG.search(said := proposed.get("message", "")) and name in host.configured and name not in DAEMONS:
            named, program = _FLAG_NAME.search(said), host.configured[name]
            flag = program.flag(named[1].replace("_", "-")) if named else None
            yield Obstacle(flag or program, said, "flags that this version knows")


def proposed_files(_cluster: Cluster, host: Host) -> Found:
    """Programs that would start from proposed files. Only a daemon's own test is proof that it would."""
    daemons = host.evidence.get("daemons", [])
    # The check of the proxies says so of these.
    untested = {one["component"] for one in daemons if "skipped" in one.get("config_test", {})}.intersection(PROXIES)
    for name, test in host.proposed.items():
        is_of_pod = name not in DAEMONS or host.files.get(test.get("file"))["kind"] == "pod"
        if test.get("ok") is False and is_of_pod and (name in DAEMONS or not _BAD_FLAG.search(test["message"])):
            place, remedy = host.configured.get(name), "Correct the proposed file."
            yield Obstacle(place, test["message"], "settings that load", remedy)
        elif "skipped" in test and name not in untested:
            yield Doubt(f"whether {name} accepts the proposed files: {test['skipped']}")
        elif test.get("ok") and name not in DAEMONS:
            yield Doubt(f"whether {name} works with the proposed files, which it accepts")
