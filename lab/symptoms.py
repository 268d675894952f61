"""What the real programs say and do, for tests that show a fault's effect."""

from __future__ import annotations

import re

from lab import cluster
from lab.machines import Machine
from lab.shell import LabError, wait_until


def handshake_errors(host: str) -> int:
    page = Machine(host).run("kubectl -s https://$(hostname):6443 get --raw /metrics")
    return int(re.findall(r"^apiserver_tls_handshake_errors_total (\d+)", page, re.MULTILINE)[0])


def wait_for_log(host: str, component: str, pattern: str, timeout: float = 60) -> None:
    """Wait until the component's current pod has logged a match for the pattern."""
    logs = f"$(ls -dt /var/log/pods/kube-system_{component}-* | head -1)/{component}/*.log"
    machine = Machine(host)

    def logged() -> bool:
        text = machine.run(f"cat {logs}")
        if not re.search(pattern, text):
            raise LabError(f"its last lines are\n{text[-1500:]}")
        return True

    wait_until(f"{component} on {host} logs {pattern!r}", logged, timeout)


def wait_for_backends(**states: str) -> None:
    """Wait until the VIP's holder has marked the named backends so."""
    wait_until(f"HAProxy has {states}", lambda: states.items() <= cluster.backends(Machine("lb1")).items(), timeout=60)


def wait_for_api(host: str, *, ready: bool) -> None:
    what = f"the API server on {host} is {'' if ready else 'not '}ready"
    wait_until(
        what,
        lambda: (
            ready
            == Machine(host).succeeds("kubectl -s https://$(hostname):6443 get --raw /readyz --request-timeout 4s")
        ),
    )


def restart(host: str, component: str) -> None:
    """End a static pod's process, and wait until the kubelet has started the next."""
    machine = Machine(host)
    attempts = f"ls $(ls -dt /var/log/pods/kube-system_{component}-* | head -1)/{component}"
    before = machine.run(attempts)
    machine.run(f"pkill -9 -x {component[:15]}")
    wait_until(
        f"{component} on {host} has been started again",
        lambda: set(machine.run(attempts).split()) - set(before.split()),
    )
