---
# Repairs under traffic, what they refuse, what a killed run leaves, and rollback.
scenario:
  name: repair
