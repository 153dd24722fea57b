"""The assets that run only on request."""
