minor_changes:
  - audit, analyze - ``quorate_proposed`` names a folder of files for each host. The cluster is judged as if they were in
    place, and only what is new fails the run. ``audit`` also gives each file to its program's own test, and changes
    nothing. ``analyze`` needs only a snapshot, so it can check a pull request.
