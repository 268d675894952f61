---
argument_specs:
  main:
    short_description: Put back what a repair changed
    description:
      - Works as the role C(quorate.k8s.remediate) does, and takes its other variables too.
    options:
      quorate_run:
        type: str
        default: ""
        description: The id of the run to put back. By default, the last that changed a file.
      quorate_allow_restarts:
        type: bool
        default: false
        description: Allow fixes that restart or pause etcd, a control-plane component, a kubelet or kube-proxy.
