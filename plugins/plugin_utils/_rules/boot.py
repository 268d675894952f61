"""Whether a host would be back in service after a reboot."""
