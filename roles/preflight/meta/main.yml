---
galaxy_info:
  author: The quorate.k8s maintainers
  description: Check that a host can join the control plane, changing nothing
  license: Apache-2.0
  min_ansible_version: "2.17"
