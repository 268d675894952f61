---
quorate_from: ""
quorate_now: ""
quorate_report_dir: quorate-report
quorate_fail_on: critical
quorate_waivers: []
quorate_thresholds: {}
quorate_anonymous_auth: ""
quorate_baseline: ""
quorate_fail_on_new: false
quorate_proposed: ""
quorate_openshift_version: ""
