"""A real kubeadm cluster on one Linux machine. See docs/lab.md."""
