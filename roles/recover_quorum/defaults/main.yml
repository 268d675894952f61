---
quorate_confirm: ""
quorate_off_for_good: ""
quorate_restore: ""
quorate_survivor: ""
quorate_add: ""
quorate_hosts: all
