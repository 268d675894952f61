"""What kubeadm's stored configuration declares, against what is in force."""
