---
quorate_remove: ""
quorate_add: ""
quorate_join_configuration: {}
quorate_drain: false
quorate_drain_timeout: 360
quorate_hosts: all
