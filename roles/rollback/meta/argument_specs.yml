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
      quorate_aws:
        type: raw
        default: ""
        no_log: true
        description:
          - How to reach AWS, with the options of the C(amazon.aws) modules, and the name of the C(load_balancer).
          - By default AWS is asked only if the endpoint has a name of a load balancer there. V(false) turns that off.
