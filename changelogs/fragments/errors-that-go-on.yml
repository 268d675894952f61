---
minor_changes:
  - An error in the logs that goes on rules out PASS, whether or not a signature knows it, unless healthy clusters print
    it too. One whose candidates are all cleared has the new status ``unexplained``. The metrics gain ``quorate_log_faults``.
  - The new rule ``kubeadm-config-not-in-force`` reports flags, variables, volumes, certificate names and an endpoint
    that the kubeadm-config ConfigMap declares and the cluster does not have.
  - The logs have signatures for a rejected flag and for damaged etcd data.
bugfixes:
  - The summary shows fatal lines before routine errors.
  - The rules ``manifest-drift`` and ``api-flags-differ`` no longer advise spreading a flag that a component does not work with.
