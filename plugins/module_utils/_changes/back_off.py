"""The kubelet's back-off. It starts a container that keeps ending later each time, up to five minutes."""

from __future__ import annotations

import time
from collections.abc import Collection

from .._probes import processes
from . import services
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
    if context.may_restart_kubelet and (unit := services.unit_led_by(kubelets[0])):
        services.systemctl(context, "restart", unit)
        context.notes.append(f"the kubelet was holding {component} back, and was restarted")
        return
    began = time.monotonic()
    if _starts(component, old_pids, SECONDS - _PROMPT_SECONDS):
        seconds = time.monotonic() - began + _PROMPT_SECONDS
        context.notes.append(f"the kubelet held {component} back for {seconds:.0f} s")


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
