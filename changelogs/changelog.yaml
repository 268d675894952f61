---
ancestor: null
releases:
  0.1.0:
    changes:
      major_changes:
        - Audit - the playbooks and roles ``audit``, ``analyze`` and ``preflight``,
          for one cluster or a fleet, with log diagnosis and the filter ``diagnose``.
        - Drills - the playbook and role ``drill``, and the role ``gate`` for patching
          and rebooting.
        - Lifecycle - the playbooks and roles ``backup``, ``replace_node`` and ``recover_quorum``.
        - Modules that change - ``haproxy_backend``, ``nginx_upstream``, ``keepalived_instance``,
          ``static_pod``, ``etcd_member``, ``etcd_snapshot`` and ``etcd_maintenance``.
        - Modules that read - ``apiserver_info``, ``certificate_info``, ``control_plane_info``,
          ``etcd_info`` and ``load_balancer_info``.
        - Platforms - kubeadm, load balancers of AWS, and the layouts and files of
          kops, OpenShift, kubespray, k3s and RKE2.
        - Repair - the playbooks and roles ``remediate`` and ``rollback``, and the
          roles ``health_check``, ``failover``, ``vip``, ``certificates``, ``api_servers``
          and ``etcd``.
        - Reports - HTML, Markdown, JSON, JUnit, SARIF and Prometheus metrics, and
          comparison with a baseline.
      release_summary: The first version. Snapshots, reports, a fleet's index, repair
        records and backups have format 1.
    fragments:
      - first.yml
    modules:
      - description: Read an API server's flags, readiness and handshake errors
        name: apiserver_info
        namespace: ''
      - description: Describe certificates in files, in kubeconfigs and on ports
        name: certificate_info
        namespace: ''
      - description: Gather all of a host's control\-plane evidence in one call
        name: control_plane_info
        namespace: ''
      - description: Read etcd's members, health, size and alarms
        name: etcd_info
        namespace: ''
      - description: Defragment this host's etcd member, move its leadership, or clear
          NOSPACE
        name: etcd_maintenance
        namespace: ''
      - description: Add, promote or remove a member of etcd
        name: etcd_member
        namespace: ''
      - description: Save a verified snapshot of this host's etcd member
        name: etcd_snapshot
        namespace: ''
      - description: Edit one HAProxy backend
        name: haproxy_backend
        namespace: ''
      - description: Edit what one keepalived instance tracks
        name: keepalived_instance
        namespace: ''
      - description: Read HAProxy, nginx and keepalived as one model
        name: load_balancer_info
        namespace: ''
      - description: Edit one nginx stream upstream, and the servers that lead to
          it
        name: nginx_upstream
        namespace: ''
      - description: Set or remove flags in a static pod's manifest
        name: static_pod
        namespace: ''
    plugins:
      filter:
        - description: Go from log text to its likely causes
          name: diagnose
          namespace: null
    release_date: '2026-12-26'
  1.0.0:
    changes:
      bugfixes:
        - All playbooks - an empty ``quorate_report_dir`` or ``quorate_backup_dir``
          is an error. Before, the files went to the working directory.
        - analyze - ``cert-copied`` in a bundle no longer empties ``fixes.patch``.
        - analyze - a health check that expects an answer which the API server never
          gives, such as status 404, is reported from the file alone.
        - analyze - a run no longer reads its own earlier report. A damaged snapshot
          gets a message that says so.
        - analyze - input that was not understood, or that has nothing of a control
          plane, gives INCOMPLETE and no longer PASS.
        - analyze - prose or shell commands beside a valid configuration are no longer
          findings.
        - audit - a client that already fails is listed in ``survivability.unserved``.
          It no longer turns every answer to NO.
        - audit - a host no longer counts as one that can be lost if it could not
          be read as root, or if clients send to it while two hosts hold one VIP.
        - audit - kube-vip in routing-table mode no longer gets ``vip-holders``.
        - audit - the remedy for an expired kubelet certificate is no longer ``kubeadm
          certs renew``, which does not renew it.
        - audit, analyze - ``manifest-drift`` and ``api-flags-differ`` no longer advise
          you to copy a flag that breaks a component.
        - audit, analyze - a byte that is not UTF-8 in a setting is reported. Before,
          it was read as Windows-1252.
        - audit, analyze - a date inside a log message, or a mix of time zones, no
          longer makes a fault look over.
        - audit, analyze - a fatal line, a panic or an error that goes on rules out
          PASS, even if no signature knows it.
        - audit, analyze - a report folder holds the files of one run, also after
          Ctrl-C or two runs at the same time.
        - audit, analyze - files with many pools, servers or blank lines are no longer
          slow.
        - audit, analyze - refused, unroutable and timed-out connections have different
          causes. So some lines of the signatures ``endpoint-failing``, ``etcd-refused``,
          ``etcd-peer-unreachable`` and ``certificate-expired`` now have other signatures.
        - gate - moves open connections away from the API server, and keeps it out
          of the ``kubernetes`` Service until ``leave``. It refuses a host whose proxy
          it does not know.
        - haproxy_backend - adds ``verify none`` to each server that needs it, and
          does not copy one server's SNI to another. It refuses an invalid server
          name, and the removal of a server that another line uses.
        - keepalived_instance - refuses to rewrite a script that another instance
          also tracks.
        - nginx_upstream - refuses to leave an upstream with no servers, or with only
          backup servers.
        - recover_quorum - uses the advertised address of a survivor that has several,
          and waits long enough for a large restore.
        - remediate - hands the VIP over if keepalived is older than 2.2.5, and reports
          any moment without a VIP.
        - remediate - keeps its lock while a step whose answer was lost is still running.
          It reports a finding as fixed only if a step fixed it.
        - remediate - no longer gives a Classic ELB a TLS check that shares no cipher
          suite with the API servers. Such a check took every target of Kubernetes
          1.30 or later out of service.
        - remediate - restarts kube-vip and other static pods that mount a renewed
          file, and waits for the kubelet's back-off.
        - remediate - stops a node's API server before its etcd member pauses or restarts,
          so requests on open connections no longer fail.
        - replace_node - runs the preflight before it removes a dead node, and can
          join without anonymous access to the API.
        - static_pod - accepts ``-`` as a value, writes a mapping as ``A=true,B=false``,
          and refuses a list for a flag that must be repeated.
      major_changes:
        - audit - says for each host whether it would come back after a reboot. The
          answer is ``returns`` in the report.
        - audit - tests that the cluster works, with dry-run writes, the leader leases,
          Nodes, kubelets, webhooks and DNS.
        - audit - tests the network links that a failover would use. Links that it
          could not test are listed as ``unproved``.
        - audit, analyze - ``quorate_proposed`` judges the cluster as if your new
          files were in place. With a snapshot, it can check a pull request.
        - reconfigure - rolls out flags, files, certificate names or a new endpoint,
          one node at a time. A node that breaks the cluster is put back.
        - rotate - renews every certificate, or replaces a CA, the service-account
          key or the encryption key in three stages. ``rollback`` goes back by one
          stage.
        - schedule - runs the audit and the backup from systemd timers. The folder
          ``docs`` has alerts, a Grafana dashboard and a CI job.
        - summary callback - shows progress, plans and results without a line for
          each task.
        - upgrade - upgrades a kubeadm cluster from apt, dnf or a folder. ``--check``
          names everything that would stop it.
      minor_changes:
        - All playbooks - a run waits for a dead host only once, even if an SSH connection
          to that host was open.
        - All playbooks - an unknown variable that starts with ``quorate_`` gets a
          warning with the nearest name.
        - All playbooks that change hosts - each step is shown as it is taken. Each
          run keeps its own record in ``quorate-report/records``, and ``quorate_result.record``
          has the path.
        - Metrics - ``quorate_host_returns``, ``quorate_host_unproved_links``, ``quorate_log_faults``
          and the backup's metrics are new. ``quorate_metrics_dir`` writes them into
          node_exporter's folder.
        - Reports - JUnit has a test case for each answer about a host. A comparison
          with a baseline names the answers that changed.
        - analyze - a paste may hold several files, prose, line numbers, quoting,
          heredocs, colours and wrapped lines.
        - analyze - reads the output of ``kubectl get``, ``kubectl describe``, ``ps``,
          ``kubeadm certs check-expiration`` and ``openssl x509``. It also reads a
          kubespray inventory, Talos's machine configuration and ``k0sctl.yaml``.
        - analyze - says which files it judged, and which it did not.
        - audit - a finding about a program that is down quotes the line that the
          program died with. That one line is read even with ``quorate_log_minutes=0``,
          and secrets in it are masked.
        - audit - with pipelining and a path in ``ansible_python_interpreter``, the
          probes run as one script, which is faster.
        - audit, analyze - also judge Envoy, Traefik, keepalived's ``virtual_server``,
          and proxies under Docker or Podman. These are never edited or drained.
        - audit, analyze - each finding names the playbook that fixes it, in the summary
          and as ``command`` in the report. A long summary ends with the verdict,
          the causes and the next command.
        - audit, analyze - the log diagnosis knows the lines that etcd, the API server,
          the kubelet, kubeadm, containerd, HAProxy, keepalived, kube-vip, k3s and
          RKE2 die with. Each possible cause has a ``remedy``.
        - audit, analyze - there are many new rules, for hosts, kubelets, etcd, the
          API, load balancers, joins and rotations. ``docs/rules.md`` lists them.
        - backup - a backup that lacks a host's files has ``-partial`` in its name.
          The result has ``complete``, ``missing`` and ``encrypted``.
        - backup, etcd_snapshot - use the member's ``etcdctl`` if etcd's JSON gateway
          cannot be used.
        - control_plane_info - the option ``verify_wal`` verifies etcd's write-ahead
          log, and ``survey`` tests that the cluster works.
        - gate - refuses a host that would not come back, or that the cluster's work
          depends on. ``leave`` waits until the cluster works. Several workers may
          pass at the same time.
        - gate, replace_node - ``quorate_drain`` cordons a node and evicts its pods.
          Without it, the gate names the pods that will go down.
        - preflight - also runs kubeadm's own checks, and takes ``quorate_join_configuration``.
        - recover_quorum - checks the hosts that will join before it asks you to confirm.
      release_summary: This release adds the playbooks ``reconfigure``, ``upgrade``,
        ``rotate`` and ``schedule``. The audit now tests failover, and says whether
        each host would come back after a reboot. Playbooks for 0.1.0 work unchanged,
        and every file that 0.1.0 has saved still opens. The audit checks more, so
        a cluster that passed before may now get findings. If you set ``quorate_kubeconfig``,
        give its user the permissions in ``docs/proofs.md``, or the verdict will be
        INCOMPLETE.
      security_fixes:
        - A password in a log line is now masked if it holds an ``@``, or follows
          ``stats auth``.
        - An error about ``quorate_aws`` no longer quotes its value, which may hold
          credentials.
        - backup - a misspelt ``quorate_backup_passphrase`` now stops the backup.
          Before, the CA keys were saved without encryption.
    fragments:
      - 1.0.0.yml
    plugins:
      callback:
        - description: Show the progress, plans and results of quorate.k8s, without
            a line for each task
          name: summary
          namespace: null
    release_date: '2026-12-31'
