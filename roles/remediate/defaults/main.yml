---
quorate_fix: []
quorate_allow_restarts: false
quorate_check_certificate: false
quorate_certificate_days: 365
quorate_restart_timeout: 180
quorate_hosts: all
quorate_timeout: 4
quorate_kubeconfig: ""
quorate_report_dir: quorate-report
quorate_waivers: []
quorate_thresholds: {}
quorate_aws: ""
