---
quorate_gate_minutes: 60
quorate_gate_timeout: 600
quorate_hosts: all
