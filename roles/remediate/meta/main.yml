---
galaxy_info:
  author: The quorate.k8s maintainers
  description: Repair what the audit finds, one host at a time
  license: Apache-2.0
  min_ansible_version: "2.17"
