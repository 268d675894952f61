---
quorate_remove: ""
quorate_add: ""
quorate_join_configuration: {}
quorate_hosts: all
