---
# The healthy lab: the audit, the modules, and bad input.
scenario:
  test_sequence: [create, check, converge, idempotence, verify, destroy]
