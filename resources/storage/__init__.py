"""The home's Parquet tables, caches, database and report files."""
