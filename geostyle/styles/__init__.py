"""Styles: clusters of people who are dressed alike (GeoStyle §3.4)."""
