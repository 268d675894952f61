---
argument_specs:
  main:
    short_description: Roll out flags, files, certificate names or a new endpoint, one node at a time
    description:
      - For kubeadm. With no variable, it puts in force what the ConfigMap C(kubeadm-config) declares.
      - The variables of the role C(remediate) apply too. It sets C(quorate_result) as that does.
    options:
      quorate_flags:
        type: dict
        default: {}
        description: By component, the flags to set, by their names. A value of V(null) removes the flag.
      quorate_files:
        type: list
        elements: raw
        description:
          - Files that flags name, to put on every control-plane node and mount.
          - Each has a C(dest), and may have one of C(src), C(content) and C(state=directory).
      quorate_api_names:
        type: list
        elements: str
        description: Names and addresses to add to the API servers' certificates, as a list or with commas.
      quorate_endpoint:
        type: str
        default: ""
        description: The new C(HOST:PORT) of the control plane.
      quorate_hosts:
        type: list
        elements: str
        description: The pattern of hosts to read.
