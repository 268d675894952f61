---
quorate_hosts: ""
quorate_timeout: 4
quorate_kubeconfig: ""
quorate_outside_view: false
quorate_report_dir: quorate-report
quorate_fail_on: critical
quorate_waivers: []
quorate_thresholds: {}
quorate_anonymous_auth: ""
quorate_baseline: ""
quorate_fail_on_new: false
quorate_proposed: ""
quorate_log_minutes: 60
quorate_log_mib: 16
quorate_aws: ""
quorate_openshift_version: ""
quorate_metrics_dir: ""
