---
# Predictions against power cuts, restarts and stops.
scenario:
  name: survivability
