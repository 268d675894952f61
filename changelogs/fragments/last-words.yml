---
minor_changes:
  - A finding about a program that is down or restarting quotes the line that it died with, or what systemd or the
    kubelet says of it. That one masked line is read even with ``quorate_log_minutes=0``.
  - The new rule ``leader-candidate-down`` reports a scheduler or controller manager that is down on one node of three.
