"""The assets that are partitioned by city."""
