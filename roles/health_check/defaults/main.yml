---
quorate_fix: []
quorate_check_certificate: false
