---
minor_changes:
  - >-
    audit - exercises the links that a failover would use, between etcd members, from clients to standby load balancers,
    from load balancers to API servers and from those to etcd, and watches standby keepaliveds. A link that cannot be
    exercised is listed in ``survivability.hosts.NAME.unproved``.
  - >-
    audit - sees whether the cluster works, from dry-run writes, the leader leases, Nodes, kubelets, their certificate
    requests, APIServices, webhooks and DNS. A ``quorate_kubeconfig`` that may only read now gives the verdict
    ``incomplete``; the manual lists the permissions to add.
  - audit - the rule ``api-rejects-clients`` reports an API server that is ready and refuses certificates or kubelets.
  - >-
    gate - refuses a host that would not come back or that the cluster's work depends on, and checks again after it has
    moved etcd's leadership or the VIP. ``leave`` waits until the cluster works. This holds for workers too.
  - control_plane_info - the option ``verify_wal`` verifies etcd's write-ahead log, and ``survey`` asks whether the cluster works.
bugfixes:
  - audit - of two hosts that hold one VIP, the one that clients send to is no longer one that can be lost.
  - audit - a host that could not be read, or not as root, is no longer one that can be lost.
  - >-
    audit - one client that fails already is listed in ``survivability.unserved``, and no longer makes every other host
    one that cannot be lost.
