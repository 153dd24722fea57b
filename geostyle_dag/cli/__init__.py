"""The `geostyle` command."""
