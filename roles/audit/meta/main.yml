---
galaxy_info:
  author: The quorate.k8s maintainers
  description: Audit a live Kubernetes control plane, changing nothing
  license: Apache-2.0
  min_ansible_version: "2.17"
