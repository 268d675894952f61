minor_changes:
  - audit - ``returns`` says for each host whether it would be back in service after a reboot, from its units, files,
    mounts, swap, images and addresses as they are on disk.
  - audit - new rules ``host-will-not-return``, ``host-image-missing``, ``host-address-changed``, ``host-cgroup-driver``,
    ``host-proxy-env``, ``flag-rejected``, ``kubelet-cert-invalid``, ``lb-cannot-bind``, ``etcd-data-damaged``,
    ``manifest-probe-fails`` and ``vip-script-unusable``.
bugfixes:
  - audit - the remedy for an expired kubelet certificate is no longer ``kubeadm certs renew``, which does not renew it.
