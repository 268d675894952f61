---
quorate_version: ""
quorate_binaries_dir: ""
quorate_upgrade_configuration: {}
quorate_upgrade_batch: "1"
quorate_upgrade_accept: []
quorate_drain: true
quorate_drain_timeout: 360
quorate_hosts: all
