---
quorate_flags: {}
quorate_files: []
quorate_api_names: []
quorate_endpoint: ""
quorate_hosts: all
