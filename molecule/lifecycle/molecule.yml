---
# Backups, etcd's modules, the check before a join, replacements and recoveries.
scenario:
  name: lifecycle
