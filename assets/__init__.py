"""The assets. Each reads the store, calls the library and returns tables."""
