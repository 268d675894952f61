---
# Alerts for Prometheus. They expect an audit every hour and a backup every day.
groups:
  - name: quorate
    rules:
      - alert: ControlPlaneCannotLoseAHost
        expr: quorate_tolerated_host_losses < 1
        labels:
          severity: critical
        annotations:
          summary: The loss of one host would take the API from some of its clients.
      - alert: ControlPlaneCriticalFinding
        expr: quorate_causes{severity="critical"} > 0
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.rule }}{{ with $labels.host }} on {{ . }}{{ end }}"
      - alert: ControlPlaneCertificateExpires
        expr: quorate_certificate_expiry_timestamp_seconds - time() < 30 * 86400
        labels:
          severity: warning
        annotations:
          summary: "The certificate {{ $labels.name }} ends in under 30 days."
      - alert: ControlPlaneLogsPointToAFault
        expr: quorate_log_faults > 0
        labels:
          severity: warning
        annotations:
          summary: The logs have an error that goes on, and no finding explains it.
      - alert: ControlPlaneAuditIncomplete
        expr: quorate_evidence_gaps > 0
        for: 2h
        labels:
          severity: warning
        annotations:
          summary: The audit cannot read some of its evidence.
      - alert: ControlPlaneAuditMissing
        expr: time() - quorate_audit_timestamp_seconds > 3 * 3600 or absent(quorate_audit_timestamp_seconds)
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: There is no audit from the last three hours, so the other alerts say nothing.
      - alert: ControlPlaneHostWouldNotReturn
        expr: quorate_host_returns == 0 and quorate_host_read == 1
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.host }} would not come back after a reboot."
      - alert: ControlPlaneBackupStale
        expr: time() - quorate_backup_timestamp_seconds > 26 * 3600
        for: 10m
        labels:
          severity: critical
        annotations:
          summary: The last backup is more than 26 hours old.
      - alert: ControlPlaneBackupMissing
        expr: quorate_audit_timestamp_seconds unless quorate_backup_timestamp_seconds
        for: 26h
        labels:
          severity: warning
        annotations:
          summary: The cluster is audited, and has never had a backup. Remove this rule if you back it up in another way.
      - alert: ControlPlaneBackupPartial
        expr: quorate_backup_complete == 0
        labels:
          severity: warning
        annotations:
          summary: The last backup lacks the files of a host, or was made without a quorum.
