---
# Backups and their restore, etcd's modules, and the check before a join.
scenario:
  name: lifecycle
