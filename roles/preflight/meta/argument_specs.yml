---
argument_specs:
  main:
    short_description: Check that a host can join the control plane, changing nothing
    description:
      - Judges the hosts that are to join, and the cluster's room for them. It reports as the audit does.
      - Sets C(quorate_result), with C(verdict), C(counts) and C(report), the report's path.
    options:
      quorate_add:
        type: list
        elements: str
        description: The inventory names of the hosts that are to join. For a cluster that is not built yet, by default
          the load balancers' backends.
      quorate_kubeadm_config:
        type: str
        default: ""
        description: For a cluster that is not built yet, the path on its hosts of the file for C(kubeadm init --config).
          It decides which images are needed.
      quorate_join_configuration:
        type: dict
        default: {}
        description: What the join will lay over kubeadm's JoinConfiguration. Its C(nodeRegistration), C(skipPhases) and
          C(discovery) decide which of kubeadm's checks apply.
      quorate_hosts:
        type: list
        elements: str
        description: The pattern of hosts to read, whatever C(--limit) says. By default it is the play's own.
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
      quorate_fail_on:
        type: str
        default: critical
        choices: [critical, warning, never]
        description: The lowest severity that fails the run. An incomplete result fails it too, unless this is V(never).
      quorate_waivers:
        type: list
        elements: dict
        default: []
        description: Findings to accept, each with C(rule) and C(reason), and optionally C(host) and C(until).
      quorate_thresholds:
        type: dict
        default: {}
        description: Limits to change, by name. The rule reference lists them.
