---
quorate_add: ""
quorate_kubeadm_config: ""
quorate_join_configuration: {}
quorate_hosts: ""
quorate_timeout: 4
quorate_kubeconfig: ""
quorate_report_dir: quorate-report
quorate_fail_on: critical
quorate_waivers: []
quorate_thresholds: {}
