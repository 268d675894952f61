"""`make demo`: break a real cluster, audit it, repair it, and count failed requests before and after."""

from __future__ import annotations

from lab import disruptions, faults, lifecycle, playbooks, traffic
from lab.shell import LabError, say

#: Each fault, and a rule that must name it.
FAULTS = {"untuned-haproxy": "lb-check-tcp", "copied-pki": "cert-copied"}


def main() -> None:
    borrowed = lifecycle.is_up()
    try:
        lifecycle.up()
        faults.undo()
        _show()
    finally:
        say("cleaning up")
        (lifecycle.reset if borrowed else lifecycle.down)()


def _show() -> None:
    for name in FAULTS:
        say(f"injecting {name}: {faults.FAULTS[name].__doc__}")
        faults.inject(name)
    say("ansible-playbook -i INVENTORY quorate.k8s.audit")
    audit = playbooks.audit(quorate_fail_on="never")
    print(audit.output[audit.output.find("Verdict:") :].partition("Full report:")[0])
    if audit.code or not set(FAULTS.values()) <= audit.causes:
        raise LabError(f"the audit did not name all of {', '.join(FAULTS.values())}")
    say(f"restarting an API server, under {traffic.PER_SECOND} new connections a second")
    before = disruptions.restart_api_server("cp3")
    say("ansible-playbook -i INVENTORY quorate.k8s.remediate --diff, under the same traffic")
    with traffic.flowing() as during:
        repair = playbooks.remediate("--diff")
    for start, end in (("Plan:", "\nok: "), ("\nRun ", "Full record:")):
        print(repair.output[repair.output.find(start) :].partition(end)[0])
    if repair.code or repair.causes:
        raise LabError(f"the repair left work undone:\n{repair.output[-3000:]}")
    say("restarting the API server again")
    after = disruptions.restart_api_server("cp3")
    print("Failed requests")
    print(f"  an API server restarts, before  {before}")
    print(f"  during the repair               {during}")
    print(f"  an API server restarts, after   {after}")
