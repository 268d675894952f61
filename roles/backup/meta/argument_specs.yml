---
argument_specs:
  main:
    short_description: Back up etcd with the keys and settings that it takes to restore it
    description:
      - Saves a snapshot that was restored on trial, and the control plane's files, as one archive on the controller.
      - Sets C(quorate_result), with C(backup), the archive's path, C(cluster_id), C(quorum), C(revision), C(removed),
        C(encrypted), C(complete) and C(missing).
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
      quorate_backup_dir:
        type: path
        default: quorate-backups
        description: Where backups go. A relative path starts at the caller's working directory.
      quorate_backup_keep:
        type: int
        default: 10
        description: How many backups of this cluster stay. V(0) keeps all. The last good one always stays.
      quorate_backup_passphrase:
        type: str
        default: ""
        no_log: true
        description: Encrypts the archive as OpenPGP. The controller then needs C(gpg).
      quorate_metrics_dir:
        type: path
        default: ""
        description: The folder of node_exporter's textfile collector, on the controller. The metrics are put there.
