---
argument_specs:
  main:
    short_description: Take out one thing at a time under traffic, and measure what happens
    description:
      - It shows a plan, and follows it only once that is confirmed. A drill that the audit does not expect to be survived is refused.
      - It sets C(quorate_result) as the role C(remediate) does.
    options:
      quorate_confirm:
        type: str
        description: The cluster's id, as the plan prints it.
      quorate_drills:
        type: list
        elements: str
        description: Any of C(api-server), C(etcd-member), C(leader), C(proxy) and C(host), each optionally with C(:HOST). By default, all.
      quorate_drill_seconds:
        type: float
        default: 20
        description: How long each fault lasts, from 10 to 120. One that is expected to settle slowly lasts longer.
      quorate_drill_budget:
        type: float
        default: 150
        description: How many of its own requests a drill may fail. Past that the fault is ended, and no other drill begins.
      quorate_hosts:
        type: list
        elements: str
        description: The pattern of hosts to read.
