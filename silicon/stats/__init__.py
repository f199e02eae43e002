"""Statistics on weighted totals, with the replicates on the first axis. An undefined value is NaN."""
