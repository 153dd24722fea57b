"""Locating, running and caching the models."""
