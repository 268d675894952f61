"""Everyday events, under traffic. Each returns what it cost."""

from __future__ import annotations

import time

from lab import cluster, faults, traffic
from lab.machines import Machine
from lab.shell import wait_until


def restart_api_server(host: str = "cp2") -> traffic.Tally:
    """With the signal that the kubelet sends, and with nothing drained."""
    machine = Machine(host)
    with traffic.flowing() as tally:
        machine.run("old=$(pgrep -x kube-apiserver); kill $old; tail --pid=$old -s 0.1 -f /dev/null")
        wait_until("it is back", lambda: cluster.answers(machine, "https://127.0.0.1:6443/readyz"))
        time.sleep(3)
    return tally


def cut_power(host: str = "cp2", seconds: float = 15) -> traffic.Tally:
    """Of the requests that began after the cut. One that was under way can always fail. The host stays off."""
    with traffic.flowing() as tally:
        time.sleep(1)
        faults.inject(f"link-down:{host}")
        cut = time.monotonic()  # before the processes end, which takes a moment
        faults.inject(f"power-cut:{host}")
        time.sleep(seconds)
    return tally.since(cut)
