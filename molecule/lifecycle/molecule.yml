---
# Backups, etcd's modules, the check before a join, replacements, recoveries, new settings and upgrades.
scenario:
  name: lifecycle
