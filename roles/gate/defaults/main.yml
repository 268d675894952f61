---
quorate_gate_minutes: 60
quorate_gate_timeout: 600
quorate_drain: false
quorate_drain_timeout: 360
quorate_hosts: all
