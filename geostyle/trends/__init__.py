"""Weekly trends and the curve fitted to them (GeoStyle §3.2)."""
