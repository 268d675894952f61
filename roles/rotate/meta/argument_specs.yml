---
argument_specs:
  main:
    short_description: Renew certificates, or replace a CA, the service-account key or the encryption key
    description:
      - It backs up, and goes through the stages C(trusted), C(switched) and C(finished), one node at a time.
      - The variables of the roles C(backup) and C(remediate) apply too. It sets C(quorate_result) as the last does.
    options:
      quorate_rotate:
        type: list
        elements: str
        description: Any of V(certificates), V(ca), V(etcd-ca), V(front-proxy-ca), V(service-account-key) and V(encryption-key).
      quorate_rotate_until:
        type: str
        default: switched
        description: The stage to stop at. V(trusted), V(switched), or V(finished), which withdraws the old CA or key.
      quorate_extend_ca:
        type: bool
        default: false
        description: Give each named CA a new certificate for its own key. That revokes nothing, and has no stages.
      quorate_supplied_cas:
        type: dict
        default: {}
        description: By the name of a CA, the paths C(certificate) and C(key) on the controller of the one to use in its place.
      quorate_ca_days:
        type: float
        default: 3650
        description: How long a new or extended CA lasts.
      quorate_confirm:
        type: str
        default: ""
        description: The cluster's id, as the plan shows it. Only V(certificates) does without.
      quorate_backup_dir:
        type: str
        default: quorate-backups
        description: The folder on the controller for the backup that comes first.
      quorate_hosts:
        type: list
        elements: str
        description: The pattern of hosts to read.
