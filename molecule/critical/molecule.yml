---
# Every other rule that the lab can provoke.
scenario:
  name: critical
