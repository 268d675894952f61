---
quorate_schedule_inventory: ""
quorate_schedule_audit: hourly
quorate_schedule_backup: daily
quorate_schedule_name: ""
quorate_schedule_user: root
quorate_schedule_dir: /var/lib/quorate-schedule
quorate_schedule_metrics_dir: /var/lib/prometheus/node-exporter
quorate_schedule_ansible: ""
quorate_schedule_arguments: [--become]
quorate_schedule_environment: {}
quorate_backup_passphrase: ""
