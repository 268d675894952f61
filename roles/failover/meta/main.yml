---
galaxy_info:
  author: The quorate.k8s maintainers
  description: Repair the load balancers' timeouts, retries and backends
  license: Apache-2.0
  min_ansible_version: "2.17"
