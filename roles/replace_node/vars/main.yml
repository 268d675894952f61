---
# A variable from the command line would outrank one that recover_quorum passes under the same name.
_quorate_named: "{{ _quorate_request | default({'remove': quorate_remove, 'add': quorate_add}) }}"
