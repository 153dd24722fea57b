"""Outlier weeks, grouped into events and explained (GeoStyle §3.3)."""
