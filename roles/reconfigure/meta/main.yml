---
galaxy_info:
  author: The quorate.k8s maintainers
  description: Roll out flags, files, certificate names or a new endpoint, one node at a time
  license: Apache-2.0
  min_ansible_version: "2.17"
