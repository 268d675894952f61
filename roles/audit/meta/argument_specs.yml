---
argument_specs:
  main:
    short_description: Audit a live Kubernetes control plane, changing nothing
    description:
      - Reads every host once, judges the evidence, prints a summary and writes a snapshot and a report.
      - Sets C(quorate_result), with C(verdict), C(counts) and C(report), the report's path.
    options:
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
      quorate_outside_view:
        type: bool
        default: false
        description: Whether the controller tries the endpoint too. Leave it off behind a bastion.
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
      quorate_anonymous_auth:
        type: raw
        default: ""
        description: Whether the API servers allow anonymous requests, where the evidence does not show it.
          Only then does C(fixes.patch) switch a health check to C(/readyz).
      quorate_baseline:
        type: str
        default: ""
        description: The path of an earlier C(report.json). Findings are marked as new, fixed or unchanged against it.
      quorate_fail_on_new:
        type: bool
        default: false
        description: Fail only on findings that are not in the baseline, or have grown worse.
      quorate_log_minutes:
        type: float
        default: 60
        description: How far back each host's logs are scanned. V(0) turns that off.
      quorate_log_mib:
        type: float
        default: 16
        description: The most that is read of each host's logs, the newest lines first.
      quorate_aws:
        type: raw
        default: ""
        no_log: true
        description:
          - How to reach AWS, with the options of the C(amazon.aws) modules, and the name of the C(load_balancer).
          - By default AWS is asked only if the endpoint has a name of a load balancer there. V(false) turns that off.
      quorate_proposed:
        type: str
        default: ""
        description: A folder with a folder for each host. The cluster is judged as if those files were in place.
          Each file also goes to its program's own test. Only what is new fails the run.
      quorate_openshift_version:
        type: str
        description: The version of OpenShift, which tells whether etcd needs records in DNS.
      quorate_metrics_dir:
        type: path
        default: ""
        description: The folder of node_exporter's textfile collector, on the controller. The metrics are put there.
