---
# Example alerts on metrics.prom, for an audit that runs every hour.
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
