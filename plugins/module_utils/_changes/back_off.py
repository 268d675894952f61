"""The kubelet's back-off. It starts a container that keeps ending later each time, up to five minutes."""

from __future__ import annotations

import signal
import time
from collections.abc import Collection

from .._formats.program import API_SERVER
from .._probes import processes
from . import health, services
from .base import Context

#: The longest back-off, and the kubelet's next look at the pod.
SECONDS = 320
#: The first back-off is 10 s. Whatever takes longer follows earlier ends.
_PROMPT_SECONDS = 20


def await_start(context: Context, component: str, old_pids: Collection[int] = ()) -> None:
    """Returns once the kubelet has started the static pod's program, or cannot be holding it back any longer.

    A kubelet that is restarted forgets its back-off, and its pods go on running.
    """
    kubelets = [process for process in processes.scan() if process["component"] == "kubelet"]
    if not kubelets or _starts(component, old_pids, _PROMPT_SECONDS):
        return
    began = time.monotonic()
    if context.may_restart_kubelet and (unit := services.unit_led_by(kubelets[0])):
        try:
            stop_kubelet(context, unit)
        finally:
            services.systemctl(context, "start", unit)
        context.notes.append(f"the kubelet was holding {component} back, and was restarted")
    if _starts(component, old_pids, SECONDS - _PROMPT_SECONDS):
        seconds = time.monotonic() - began + _PROMPT_SECONDS
        context.notes.append(f"the kubelet held {component} back for {seconds:.0f} s")


def stop_kubelet(context: Context, unit: str = "kubelet") -> None:
    """So that the next one starts its pods at once. It would be late if its API server hung, so such a one is ended."""
    host = context.visit()
    hangs = host.processes_of(API_SERVER) and health.trouble(context, host, API_SERVER)
    services.systemctl(context, "stop", unit)
    services.send(context, [API_SERVER] if hangs else [], signal.SIGKILL)


def _starts(component: str, old_pids: Collection[int], seconds: float) -> bool:
    """The time in which the old process stops does not count. It looks often, since a start may fail at once."""
    end, latest = time.monotonic() + seconds, time.monotonic() + seconds + services.GRACE_SECONDS * 3
    while time.monotonic() < min(end, latest):
        pids = {process["pid"] for process in processes.scan() if process["component"] == component}
        if pids - set(old_pids):
            return True
        if pids:
            end = time.monotonic() + seconds
        time.sleep(0.1)
    return False
