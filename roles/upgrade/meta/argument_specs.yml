---
argument_specs:
  main:
    short_description: Upgrade a kubeadm cluster by one minor version, or to a patch release
    description:
      - It asks the new programs what they would do, backs up, and takes one control-plane node at a time out of traffic.
      - The variables of the roles C(backup) and C(remediate) apply too. It sets C(quorate_result) as the last does.
    options:
      quorate_version:
        type: str
        default: ""
        description: The version to go to, such as V(1.34.3).
      quorate_binaries_dir:
        type: str
        default: ""
        description: A folder on each node with the new kubeadm, kubelet and kubectl, in place of apt or dnf.
      quorate_upgrade_configuration:
        type: dict
        default: {}
        description: Laid over the UpgradeConfiguration that kubeadm is given, with the sections C(apply) and C(node).
      quorate_upgrade_batch:
        type: str
        default: "1"
        description: How many workers are drained together, as a number or as a share such as V(20%).
      quorate_upgrade_accept:
        type: list
        elements: str
        description: What is not to stop the upgrade. Any of V(local-edits), V(removed-apis) and V(old-etcd).
      quorate_drain:
        type: bool
        default: true
        description: Cordon each node and evict its pods, as far as their disruption budgets allow.
      quorate_drain_timeout:
        type: float
        default: 360
        description: Seconds for the pods of a node to go.
      quorate_hosts:
        type: list
        elements: str
        description: The pattern of hosts to read.
