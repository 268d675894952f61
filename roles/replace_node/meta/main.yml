---
galaxy_info:
  author: The quorate.k8s maintainers
  description: Remove a control-plane node, join a new one, or both
  license: Apache-2.0
  min_ansible_version: "2.17"
