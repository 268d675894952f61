"""The kubelet's client certificate."""
