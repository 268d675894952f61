---
argument_specs:
  main:
    short_description: Have HAProxy check the API servers' readiness
    description:
      - Works as the role C(quorate.k8s.remediate) does, and takes its other variables too.
    options:
      quorate_fix:
        type: list
        elements: str
        description: The ids of the rules to repair, as a list or with commas. By default, all that the role has a fix for.
      quorate_check_certificate:
        type: bool
        default: false
        description: With anonymous access off, give HAProxy's check a client certificate without privileges.
