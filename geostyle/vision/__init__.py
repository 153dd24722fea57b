"""From pixels to clothing attributes (GeoStyle §3.1)."""
