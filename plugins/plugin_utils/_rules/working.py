"""Whether the cluster does its work now."""
