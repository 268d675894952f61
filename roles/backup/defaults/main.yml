---
quorate_hosts: ""
quorate_timeout: 4
quorate_kubeconfig: ""
quorate_backup_dir: quorate-backups
quorate_backup_keep: 10
quorate_backup_passphrase: ""
quorate_metrics_dir: ""
