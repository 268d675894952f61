---
galaxy_info:
  author: The quorate.k8s maintainers
  description: Let a host go for maintenance only when the cluster can lose it, and take it back
  license: Apache-2.0
  min_ansible_version: "2.17"
