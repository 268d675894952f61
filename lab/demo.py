"""`make demo`: break a real cluster in three ways, and audit it."""

from __future__ import annotations

from lab import faults, lifecycle, playbooks
from lab.shell import LabError, say

#: Each fault, and the rule that must name it.
FAULTS = {"tcp-check": "lb-check-tcp", "short-idle-timeout": "lb-idle-timeout", "copied-pki": "cert-copied"}


def main() -> None:
    borrowed = lifecycle.is_up()
    try:
        lifecycle.up()
        faults.undo()
        for name in FAULTS:
            say(f"injecting {name}: {faults.FAULTS[name].__doc__}")
            faults.inject(name)
        say("ansible-playbook -i INVENTORY quorate.k8s.audit")
        audit = playbooks.audit(quorate_fail_on="never")
        print(audit.output.partition("Full report:")[0])
        if audit.code or not set(FAULTS.values()) <= audit.causes:
            raise LabError(f"the audit did not name all of {', '.join(FAULTS.values())}")
    finally:
        say("cleaning up")
        (faults.undo if borrowed else lifecycle.down)()
