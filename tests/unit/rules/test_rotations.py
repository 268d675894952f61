"""tests/unit/procedures/test_rotating.py audits each stage of real rotations too."""

from datetime import timedelta

from plugins.module_utils._formats import pem, rotation
from plugins.plugin_utils._model.snapshots import timestamp
from tests.support import pki
from tests.support.cases import fires, spares, table
from tests.support.world import CP, PKI

NEW = pki.issue("new")


def rotating(w, *, hosts=CP, days=1, **changes):
    """The front proxy's CA is at the stage trusted, on these hosts."""
    path = f"{PKI}/front-proxy-ca.crt"
    (old,) = w.hosts["cp1"]["files"][path]["certificates"]
    state = {"kind": rotation.KIND, "schema": 1, "name": "front-proxy-ca", "id": "1", "serial": 3, "stage": "trusted"}
    state |= {"is_complete": True, "is_rollback": False, "old": old, "new": NEW.pem, "cross_signed": ""}
    state |= {"reached": {"trusted": timestamp(w.now - timedelta(days))}, **changes}
    for host in hosts:
        w.hosts[host]["files"][path].update(pem.describe(old + NEW.pem))
    return w.set(CP, "rotations", {"front-proxy-ca": state})


CASES = [
    fires("rotation-under-way", "at a stage", rotating, severity="info", says="is at the stage trusted"),
    fires("rotation-under-way", "for weeks", lambda w: rotating(w, days=31), severity="warning"),
    fires(
        "rotation-under-way", "cut off", lambda w: rotating(w, is_complete=False), severity="warning", says="half way"
    ),
    spares("rotation-under-way", "finished", lambda w: rotating(w, stage="finished")),
    spares("rotation-under-way", "rolled back", lambda w: rotating(w, stage="begun", is_rollback=True)),
    fires("rotation-broken", "a host lacks the new CA", lambda w: rotating(w, hosts=CP[:2]), on="cp3"),
    spares("rotation-broken", "every host has both", rotating),
    spares("rotation-broken", "a run is on its way", lambda w: rotating(w, hosts=CP[:2], is_complete=False)),
]

test_rule = table(CASES)
