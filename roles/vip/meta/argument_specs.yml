---
argument_specs:
  main:
    short_description: Have keepalived give up the VIP when the proxy dies
    description:
      - Works as the role C(quorate.k8s.remediate) does, and takes its other variables too.
    options:
      quorate_fix:
        type: list
        elements: str
        description: The ids of the rules to repair, as a list or with commas. By default, all that the role has a fix for.
