---
galaxy_info:
  author: The quorate.k8s maintainers
  description: Defragment etcd, clear NOSPACE and drop --force-new-cluster
  license: Apache-2.0
  min_ansible_version: "2.17"
