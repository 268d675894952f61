---
argument_specs:
  main:
    short_description: Judge a snapshot, saved configuration files or logs, with no connection
    description:
      - Applies the audit's rules to saved evidence, prints a summary and writes a snapshot and a report.
      - Sets C(quorate_result), with C(verdict), C(counts) and C(report), the report's path.
    options:
      quorate_from:
        type: list
        elements: path
        description: A snapshot, one file, a folder of loose files, a folder with one folder for each host, or a tar or zip.
          A list of these is a fleet.
      quorate_now:
        type: str
        description: The ISO 8601 time at which files are judged; by default, now. A snapshot is judged at its own time.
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
      quorate_proposed:
        type: str
        default: ""
        description: A folder with a folder for each host. The cluster is judged as if those files were in place.
          Only what is new fails the run.
      quorate_openshift_version:
        type: str
        description: The version of OpenShift, which tells whether etcd needs records in DNS.
