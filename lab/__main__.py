"""python -m lab"""

from __future__ import annotations

import argparse
import os
import signal
import sys
from pathlib import Path

from lab import demo, faults, lifecycle, packages, playbooks, prerequisites, releases
from lab.machines import Machine
from lab.shell import LabError, run
from lab.topology import ADDRESS, CACHE, INVENTORY, IS_OLD


def _up(_: argparse.Namespace) -> None:
    lifecycle.up()
    python, playbook = (os.path.relpath(path) for path in (Path(sys.executable), playbooks.PLAYBOOK))
    print(
        f"The lab is up. As root:\n\n"
        f"  {playbook} -i {INVENTORY} quorate.k8s.audit\n"
        f"  {python} -m lab faults\n"
        f"  {python} -m lab inject tcp-check power-cut:cp3\n"
        f"  {python} -m lab undo\n"
        f"  {python} -m lab on cp1 kubectl get nodes\n"
        f"  make lab-down"
    )


def _faults(_: argparse.Namespace) -> None:
    for name, function in faults.FAULTS.items():
        host = f"[:{function.__defaults__[0]}]" if function.__defaults__ else ""
        print(f"{name + host:<34}{function.__doc__}")


def _inject(args: argparse.Namespace) -> None:
    for spec in args.fault:
        faults.inject(spec)


def _on(args: argparse.Namespace) -> None:
    command = Machine(args.host).command(" ".join(args.command) or "exec bash -i")
    os.execvp(command[0], command)  # noqa: S606


def _build(_: argparse.Namespace) -> None:
    lifecycle.build()
    if not IS_OLD:
        releases.build()


def _purge(_: argparse.Namespace) -> None:
    lifecycle.down()
    run(
        "rm",
        "-rf",
        "--one-file-system",
        *CACHE.glob("rootfs-*"),
        *CACHE.glob("*releases*"),
        CACHE / "build",
        packages.FOLDER,
    )


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python -m lab", description="A real kubeadm cluster on this machine.")
    commands = parser.add_subparsers(required=True, dest="action")
    for name, handler, text in (
        ("build", _build, "build the hosts' file system and the previous release, ahead of their first use"),
        ("up", _up, "start it"),
        ("down", lambda _: lifecycle.down(), "stop it, and remove all but the cached build"),
        ("purge", _purge, "stop it, and remove the cached build too"),
        ("reset", lambda _: lifecycle.reset(), "boot again from the disks of the new cluster"),
        ("faults", _faults, "list the faults"),
        ("inject", _inject, "inject faults"),
        ("undo", lambda _: faults.undo(), "undo every fault, and wait until the cluster is healthy"),
        ("reboot", lambda args: Machine(args.host).reboot(), "shut a host down, and boot it again"),
        ("on", _on, "run a command, or a shell, on a host"),
        ("demo", lambda _: demo.main(), "start it, break it, audit it, repair it and stop it"),
    ):
        commands.add_parser(name, help=text).set_defaults(handler=handler)
    commands.choices["inject"].add_argument("fault", nargs="+", metavar="NAME[:HOST]")
    for name in ("reboot", "on"):
        commands.choices[name].add_argument("host", choices=ADDRESS)
    commands.choices["on"].add_argument("command", nargs=argparse.REMAINDER)
    return parser


def main() -> None:
    args = _parser().parse_args()
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(143))  # so that the demo cleans up
    try:
        if args.action != "faults":
            prerequisites.require_root()
        args.handler(args)
    except LabError as error:
        sys.exit(f"lab: {error}")


if __name__ == "__main__":
    main()
