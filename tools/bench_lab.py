"""The part of the benchmark that needs the lab: what a live audit takes, and what it costs a host."""

from __future__ import annotations

import json
import statistics
import time
from collections.abc import Iterator
from pathlib import Path

from lab import faults, lifecycle, playbooks
from lab.machines import Machine
from lab.shell import LabError
from lab.topology import BALANCERS, CONTROL_PLANE, INVENTORY, WORKER
from tools import metered_python
from tools.figures import ROUNDS, Figure, ratio

_FLOOR, _STOCK = (Path(__file__).with_name(name) for name in ("floor.yml", "stock.yml"))
_METER = "/run/metered-python"


def _timed(*arguments: str | Path, codes: tuple[int, ...] = (0,)) -> float:
    start = time.perf_counter()
    done = playbooks.ansible("-i", INVENTORY, *arguments)
    if done.returncode not in codes:
        raise LabError(done.stdout + done.stderr)
    return time.perf_counter() - start


def figures(folder: Path) -> Iterator[Figure]:
    given = {"quorate_report_dir": str(folder), "quorate_fail_on": "never"}
    audit, borrowed = ["quorate.k8s.audit", "-e", json.dumps(given)], lifecycle.is_up()
    try:
        lifecycle.up()
        faults.undo()
        rounds = [(_timed(_FLOOR), _timed(*audit)) for _ in range(1 + ROUNDS)][1:]  # the first opens the connections
        if json.loads((folder / "report.json").read_text())["verdict"] == "incomplete":
            raise LabError("the audit did not read everything")
        ping, whole = map(statistics.median, zip(*rounds))
        yield ratio("audit / one ping per host", whole, ping, 2.0)
        yield ratio(
            "stock modules / one ping per host", statistics.median(_timed(_STOCK) for _ in range(3)), ping, None
        )

        # Their SSH never gets an answer.
        silent = "".join(f"dead{n} ansible_ssh_common_args='-o ProxyCommand=\"sleep 30\"'\n" for n in range(3))
        (folder / "dead.ini").write_text(silent)
        waits = _timed("-i", folder / "dead.ini", "--limit", "dead0", _FLOOR, codes=(4,))
        yield ratio(
            "what three dead hosts add / one timeout", _timed("-i", folder / "dead.ini", *audit) - whole, waits, 1.2
        )
        yield from _costs(audit)
        with faults.injected("power-cut:cp1", "power-cut:cp2"):  # their SSH connections are open
            outage = _timed(*audit)
            lifecycle.close_ssh_connections()
        yield ratio("audit with two of three nodes down / one timeout", outage, waits, 2.7)
    finally:
        if not borrowed:
            lifecycle.down()


def _costs(audit: list[str]) -> Iterator[Figure]:
    """Of the module's process and what it starts. Of the control-plane nodes, the most that any has."""
    kinds = {"a control-plane node": CONTROL_PLANE, "a load balancer": BALANCERS, "a worker": (WORKER,)}
    for name in (name for names in kinds.values() for name in names):
        script = f"#!/usr/bin/python3\n{Path(metered_python.__file__).read_text()}"
        Machine(name).run(f"cat > {_METER}; chmod +x {_METER}", stdin=script)
    _timed(*audit, "-e", f"ansible_python_interpreter={_METER}")
    for kind, names in kinds.items():
        costs = [json.loads(Machine(name).read(metered_python.RESULT)) for name in names]
        etcd = max(sum(port in (2379, 2380, 2381) for port in cost["ports"]) for cost in costs)
        api = max(cost["ports"].count(6443) for cost in costs)
        detail = f"{max(cost['megabytes'] for cost in costs):.0f} MB, {etcd} requests to etcd and {api} to the API"
        yield Figure(f"CPU seconds on {kind}", max(cost["seconds"] for cost in costs), None, detail)
