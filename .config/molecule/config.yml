---
# Shared by every scenario. The default one creates the lab and destroys it; the others inject faults into it.
shared_state: true
prerun: false
ansible:
  executor:
    backend: ansible-playbook
    args:
      ansible_playbook:
        - --inventory=/var/lib/quorate-lab/inventory.yml
verifier:
  name: testinfra
  options:
    ansible-inventory: /var/lib/quorate-lab/inventory.yml
    m: not soak
    durations: "5"
    verbose: true
scenario:
  test_sequence: [verify]
