"""The assets that are partitioned by catalog."""
