---
galaxy_info:
  author: The quorate.k8s maintainers
  description: Bring back an etcd that has lost its quorum, and grow it again
  license: Apache-2.0
  min_ansible_version: "2.17"
