---
quorate_rotate: []
quorate_rotate_until: switched
quorate_extend_ca: false
quorate_supplied_cas: {}
quorate_ca_days: 3650
quorate_confirm: ""
quorate_backup_dir: quorate-backups
quorate_hosts: all
