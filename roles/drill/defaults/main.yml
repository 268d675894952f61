---
quorate_confirm: ""
quorate_drills: []
quorate_drill_seconds: 20
quorate_drill_budget: 150
quorate_hosts: all
