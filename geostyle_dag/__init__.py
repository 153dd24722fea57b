"""The Dagster code location and the `geostyle` command."""
