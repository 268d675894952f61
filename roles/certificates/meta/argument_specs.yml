---
argument_specs:
  main:
    short_description: Issue copied, incomplete and expiring certificates again
    description:
      - Works as the role C(quorate.k8s.remediate) does, and takes its other variables too.
    options:
      quorate_fix:
        type: list
        elements: str
        description: The ids of the rules to repair, as a list or with commas. By default, all that the role has a fix for.
      quorate_allow_restarts:
        type: bool
        default: false
        description: Allow fixes that restart or pause etcd, a control-plane component, a kubelet or kube-proxy.
      quorate_certificate_days:
        type: float
        default: 365
        description: How long a new certificate is valid. It never outlasts its CA.
