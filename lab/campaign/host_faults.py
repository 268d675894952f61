"""Faults of a program's files, unit, image, flags and environment."""

from __future__ import annotations

import re
import shlex
from collections.abc import Callable
from dataclasses import replace
from random import Random

import yaml

from lab.campaign.fault import Fault, Step
from lab.campaign.survey import Program, Survey, peers
from lab.faults.journal import replacing
from lab.topology import GATEWAY

_COPY = "/root/.campaign-copy"
#: No process shows what it would read if it were set. These are read by Go's runtime and its HTTP client.
_ADDED_VARIABLES = {
    "HTTPS_PROXY": f"http://{GATEWAY}:3128",
    "HTTP_PROXY": f"http://{GATEWAY}:3128",
    "GOMEMLIMIT": "1G",
    "GODEBUG": "http2client=0",
}
#: Run on the host, with a path and a seed. A file that was allocated ahead ends in zeros, which do not count.
_OVERWRITE = """
import random, sys
random.seed(sys.argv[2])
with open(sys.argv[1], "r+b") as file:
    used = len(file.read().rstrip(bytes(1)))
    length = min(4096, used // 8 + 1)
    file.seek(int(random.random() * (used - length)))
    file.write(random.randbytes(length))
"""
_LOSE_LINE = """
import random, sys
random.seed(sys.argv[2])
lines = open(sys.argv[1], "rb").readlines()
settings = [at for at, line in enumerate(lines) if line.strip() and not line.strip().startswith(b"#")]
if settings:
    print("lost:", lines.pop(random.choice(settings))[:100])
open(sys.argv[1], "wb").writelines(lines)
"""


def pick(programs: list[Program], random: Random) -> Program:
    """The name first, so that a program is not favoured for running on many hosts."""
    name = random.choice(sorted({program.name for program in programs}))
    return random.choice([program for program in programs if program.name == name])


def _spread(programs: list[Program], random: Random, change: Callable[[Program, Random], Fault]) -> Fault:
    """One time in five the same change is made on all peers, as configuration management would."""
    first, everywhere, seed = pick(programs, random), random.random() < 0.2, random.random()
    fault = replace(change(first, Random(seed)), hosts=[first.host], program=first.name)
    others = [p for p in programs if p.name == first.name and p.host != first.host and p.host in peers(first.host)]
    if everywhere and others:
        fault.steps += [step for program in others for step in change(program, Random(seed)).steps]
        fault.hosts += [program.host for program in others]
        fault.needs_reset = True
    elif fault.in_force:
        fault.weakened = [first.host]
    form = "in force" if fault.in_force else "only on disk"
    return replace(fault, description=f"{first.name} on {', '.join(fault.hosts)}: {fault.description} ({form})")


def restart(program: Program) -> str:
    if program.unit:
        return f"systemctl daemon-reload; timeout 5 systemctl restart {program.unit} || true"
    return f"pkill -9 -x {program.name[:15]} || true"


def edit(program: Program, path: str, script: str, *, restarted: bool) -> Step:
    """Change a file, keeping a copy. A kubelet acts on a changed manifest by itself."""
    keep = f"f=$(realpath {path}); cp -aL {path} {_COPY}; cp -a {path} {_COPY}.entry; echo $f >{_COPY}.path"
    undo = f"f=$(cat {_COPY}.path); mv {_COPY} $f; mv {_COPY}.entry {path}; rm {_COPY}.path"
    if path == program.manifest_path:
        script = replacing(program.name, script)
    elif restarted:
        script = f"{script}; {restart(program)}"
    return Step(program.host, f"{keep}; {script}", undo)


def _rewritten(command: str) -> str:
    """On a copy that then takes the file's place: a running program cannot be written to."""
    return f'new=/root/.campaign-new; cp -a "$f" $new; {command}; mv $new "$f"'


def _written(text: str) -> str:
    return _rewritten(f"printf %s {shlex.quote(text)} >$new")


def file(survey: Survey, random: Random) -> Fault:
    return _spread([program for program in survey.programs if program.files], random, _file)


def _file(program: Program, random: Random) -> Fault:
    path, seed = random.choice(program.files + program.open_files), random.randrange(10**6)
    is_open = path in program.open_files
    commands = {
        "is removed": "",
        "is emptied": ": >$new",
        "is partly overwritten": f"python3 -c {shlex.quote(_OVERWRITE)} $new {seed}",
    }
    if not is_open and "bin/" not in path:
        commands["loses a line"] = f"python3 -c {shlex.quote(_LOSE_LINE)} $new {seed}"
    what, restarted = random.choice(list(commands)), random.random() < 0.4
    if not commands[what]:
        script = f"rm {path}"
    else:
        script = f"new={path}; {commands[what]}" if is_open else _rewritten(commands[what])
    return Fault(
        f"{path} {what}" + (", and the program is restarted" if restarted and is_open else ""),
        [edit(program, path, script, restarted=restarted)],
        in_force=restarted or is_open or path == program.manifest_path,
        destructive=True,
        needs_reset=is_open,
    )


def unit(survey: Survey, random: Random) -> Fault:
    return _spread([program for program in survey.programs if program.unit], random, _unit)


def _unit(program: Program, random: Random) -> Fault:
    what = random.choice(["stopped", "frozen", "disabled", "masked"])
    now = what in ("stopped", "frozen") or random.random() < 0.3
    options = f"-q {'--now ' if now else ''}{program.unit}"
    script, undo = {
        "stopped": (f"systemctl stop {program.unit}", f"systemctl start {program.unit}"),
        "frozen": (f"pkill -STOP -x {program.name}", f"pkill -CONT -x {program.name}"),
        "disabled": (f"systemctl disable {options}", f"systemctl enable {options}"),
        "masked": (f"systemctl mask {options}", f"systemctl -q unmask {program.unit}"),
    }[what]
    return Fault(f"its unit is {what}", [Step(program.host, script, undo)], in_force=now)


def image(survey: Survey, random: Random) -> Fault:
    name = random.choice(sorted({name for names in survey.images.values() for name in names}))
    host = random.choice([host for host, names in survey.images.items() if name in names])
    short = name.rpartition("/")[2].partition(":")[0]
    users = [program for program in survey.on(host) if program.name == short]
    # containerd knows an image by its id too, and the kubelet's garbage collection removes both names.
    script = (
        f"digest=$(ctr -n k8s.io images ls name=={name} | awk 'NR == 2 {{print $3}}'); "
        "ctr -n k8s.io images rm $(ctr -n k8s.io images ls -q target.digest==$digest)"
    )
    restarted = bool(users) and random.random() < 0.3
    if restarted:
        script += f"; {restart(users[0])}"
    return Fault(
        f"the image {name} is removed on {host} ({'in force' if restarted else 'only on disk'})",
        [Step(host, script, f"ctr -n k8s.io images import /opt/images/{short}.tar")],
        hosts=[host],
        weakened=[host] if restarted else [],
        program=short,
        in_force=restarted,
        destructive=bool(users),
    )


def altered(value: str, random: Random) -> str:
    """A plausible slip in a value, going by its shape."""
    if value in ("true", "false"):
        return "false" if value == "true" else "true"
    if "," in value:
        items = value.split(",")
        items.pop(random.randrange(len(items)))
        return ",".join(items)
    if value.startswith("/"):
        return f"{value}.old"
    # Of an address, only the last byte changes, so that it stays inside the lab.
    if numbers := list(re.finditer(r"(?<!\d)\d+(?![\d.])", value)):
        number = random.choice(numbers)
        return f"{value[: number.start()]}{int(number[0]) + 1}{value[number.end() :]}"
    return value[:-1] or "x"


def flag(survey: Survey, random: Random) -> Fault:
    return _spread([program for program in survey.programs if program.flags], random, _flag)


def _flag(program: Program, random: Random) -> Fault:
    old = random.choice(sorted(program.flags))
    name, equals, value = old.partition("=")
    how = random.choice(["removed", "misspelt", "altered", "altered"] if value else ["removed", "misspelt"])
    new = {"removed": "", "misspelt": f"{name}s{equals}{value}", "altered": f"{name}={altered(value, random)}"}[how]
    restarted = bool(program.manifest) or random.random() < 0.5
    if program.manifest:
        script = _written(program.manifest.replace(f"    - {old}\n", f"    - {new}\n" if new else ""))
    else:
        script = _rewritten(f"sed -i {shlex.quote(f's|{old}|{new}|')} $new")
    return Fault(
        f"{old} becomes {new}" if new else f"{old} is removed",
        [edit(program, program.flags[old], script, restarted=restarted)],
        in_force=restarted,
        destructive=new.endswith(".old"),
        needs_reset=program.name == "etcd",  # it may have written to its data what the flag told it
    )


def environment(survey: Survey, random: Random) -> Fault:
    return _spread([program for program in survey.programs if program.files], random, _environment)


def _environment(program: Program, random: Random) -> Fault:
    pools = [_ADDED_VARIABLES, {name: altered(value, random) for name, value in sorted(program.environment.items())}]
    if program.flags:  # some programs read each flag from a variable too
        flags = (f"{program.name}{flag[1:]}".partition("=") for flag in sorted(program.flags))
        pools.append({name.upper().replace("-", "_"): value for name, _, value in flags})
    name, value = random.choice(list(random.choice([_ADDED_VARIABLES, *filter(None, pools)]).items()))
    restarted = bool(program.manifest) or random.random() < 0.5
    step = set_variable(program, name, value, restarted=restarted)
    return Fault(f"{name}={value} is in its environment", [step], in_force=restarted)


def set_variable(program: Program, name: str, value: str, *, restarted: bool) -> Step:
    if program.manifest:
        pod = yaml.safe_load(program.manifest)
        pod["spec"]["containers"][0].setdefault("env", []).append({"name": name, "value": value})
        return edit(program, program.manifest_path, _written(yaml.safe_dump(pod)), restarted=True)
    # In a file of its own, since a file overrides `Environment=` and the files before it.
    folder, path = f"/etc/systemd/system/{program.unit}.d", f"/etc/default/{program.name}-site"
    line = shlex.quote(f'{name}="{value}"')
    script = (
        f"echo {line} >{path}; mkdir -p {folder}; printf '[Service]\\nEnvironmentFile={path}\\n' >{folder}/site.conf; "
        f"{restart(program) if restarted else 'systemctl daemon-reload'}"
    )
    return Step(program.host, script, f"rm {path} {folder}/site.conf; systemctl daemon-reload")
