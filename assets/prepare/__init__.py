"""The assets that run before any city or catalog."""
