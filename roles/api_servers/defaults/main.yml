---
quorate_fix: []
quorate_allow_restarts: false
