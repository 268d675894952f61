"""Every procedure, by the name that its role gives."""

from __future__ import annotations

from .._common.errors import unknown_name
from .._engine.agenda import Procedure
from . import drill, gate, reconfigure, recover_quorum, remediate, replace_node, rollback, rotate, upgrade

_PROCEDURES = {
    "remediate": Procedure("remediate", remediate.remediate, reads_aws=True),
    "rollback": Procedure("rollback", rollback.rollback, reads_aws=True),
    "enter_gate": Procedure("gate", gate.enter, is_per_host=True, surveys=True, verifies_wal=True),
    "leave_gate": Procedure("gate", gate.leave, is_per_host=True, surveys=True),
    "reconfigure": Procedure("reconfigure", reconfigure.reconfigure),
    "upgrade": Procedure("upgrade", upgrade.upgrade),
    "rotate": Procedure("rotate", rotate.rotate),
    "drill": Procedure("drill", drill.drill),
    "replace_node": Procedure("replace_node", replace_node.replace_node, works_without_api=True),
    "recover_quorum": Procedure("recover_quorum", recover_quorum.recover_quorum, works_without_api=True),
}


def named(name: str) -> Procedure:
    if name not in _PROCEDURES:
        raise unknown_name("the procedure", name, _PROCEDURES)
    return _PROCEDURES[name]
