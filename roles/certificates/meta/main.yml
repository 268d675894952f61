---
galaxy_info:
  author: The quorate.k8s maintainers
  description: Issue copied, incomplete and expiring certificates again
  license: Apache-2.0
  min_ansible_version: "2.17"
