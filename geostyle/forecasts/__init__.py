"""Forecasts, their intervals and backtests, and insights (GeoStyle §4.1)."""
