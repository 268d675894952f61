---
argument_specs:
  main:
    short_description: Repair what the audit finds, one host at a time
    description:
      - Audits, plans, rehearses, changes one host at a time, and audits again. Check mode shows the plan.
      - Sets C(quorate_result), with C(run), C(record), and the last audit's C(verdict), C(counts) and C(report).
    options:
      quorate_fix:
        type: list
        elements: str
        description: The ids of the rules to repair, as a list or with commas. By default, all that the role has a fix for.
      quorate_allow_restarts:
        type: bool
        default: false
        description: Allow fixes that restart or pause etcd, a control-plane component, a kubelet or kube-proxy.
      quorate_check_certificate:
        type: bool
        default: false
        description: With anonymous access off, give HAProxy's check a client certificate without privileges.
      quorate_certificate_days:
        type: float
        default: 365
        description: How long a new certificate is valid. It never outlasts its CA.
      quorate_restart_timeout:
        type: float
        default: 180
        description: Seconds for a component to come back, before its host is put back as it was.
      quorate_hosts:
        type: list
        elements: str
        description: The pattern of hosts to read. Only those that are also in the play are repaired.
      quorate_timeout:
        type: float
        default: 4
        description: Seconds to wait for each single answer on a host.
      quorate_kubeconfig:
        type: str
        default: ""
        description: A kubeconfig with a client certificate on the control-plane hosts, if they have no C(admin.conf).
      quorate_report_dir:
        type: path
        default: quorate-report
        description: Where the results go. A relative path starts at the caller's working directory.
      quorate_waivers:
        type: list
        elements: dict
        default: []
        description: Findings to accept. They are not repaired.
      quorate_thresholds:
        type: dict
        default: {}
        description: Limits to change, by name. The rule reference lists them.
      quorate_aws:
        type: raw
        default: ""
        no_log: true
        description:
          - How to reach AWS, with the options of the C(amazon.aws) modules, and the name of the C(load_balancer).
          - By default AWS is asked only if the endpoint has a name of a load balancer there. V(false) turns that off.
