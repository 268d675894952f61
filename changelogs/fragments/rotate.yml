---
major_changes:
  - The playbook and role ``rotate`` renew every certificate, or replace a CA, the service-account key or the encryption key
    in three stages. ``rollback`` takes a rotation back by one stage.
minor_changes:
  - The rules ``rotation-under-way`` and ``rotation-broken`` name a rotation's stage, and a host that does not fit it.
