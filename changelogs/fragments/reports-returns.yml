---
minor_changes:
  - The reports and a fleet's index have a column for whether each host would return from a reboot, and show the links
    behind a "yes" that are unproved. The metrics gain ``quorate_host_returns`` and ``quorate_host_unproved_links``.
  - JUnit has a case for each answer about a host, and the comparison with a baseline names the answers that changed.
