---
_quorate_wanted:
  confirm: "{{ quorate_confirm }}"
  off_for_good: "{{ quorate_off_for_good }}"
  backup: "{{ quorate_restore }}"
  survivor: "{{ quorate_survivor }}"
  add: "{{ quorate_add }}"
