---
quorate_run: ""
quorate_allow_restarts: false
quorate_aws: ""
