---
# Drills against their predictions, and maintenance through the gate.
scenario:
  name: drills
