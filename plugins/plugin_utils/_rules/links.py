"""The links that a failover would use."""
