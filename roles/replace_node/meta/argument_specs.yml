---
argument_specs:
  main:
    short_description: Remove a control-plane node, join a new one, or both
    description:
      - For kubeadm with stacked or external etcd. It backs up before a removal, and runs the preflight before a join.
      - The variables of the roles C(backup), C(preflight) and C(remediate) apply too. It sets C(quorate_result) as the last does.
    options:
      quorate_remove:
        type: list
        elements: str
        description: The names of the nodes to remove. Naming one is the confirmation.
      quorate_add:
        type: list
        elements: str
        description: The inventory names of the hosts that are to join.
      quorate_join_configuration:
        type: dict
        default: {}
        description: Laid over the JoinConfiguration that kubeadm is given, for settings such as C(nodeRegistration).
      quorate_drain:
        type: bool
        default: false
        description: Cordon each node and evict its pods, as far as their disruption budgets allow.
      quorate_drain_timeout:
        type: float
        default: 360
        description: Seconds for the pods of a node to go.
      quorate_hosts:
        type: list
        elements: str
        description: The pattern of hosts to read.
