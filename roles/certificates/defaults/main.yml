---
quorate_fix: []
quorate_allow_restarts: false
quorate_certificate_days: 365
