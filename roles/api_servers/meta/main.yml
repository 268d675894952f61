---
galaxy_info:
  author: The quorate.k8s maintainers
  description: Repair the API servers' flags and manifests, and pinned clients
  license: Apache-2.0
  min_ansible_version: "2.17"
