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
