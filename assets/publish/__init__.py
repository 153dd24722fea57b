"""The tables over all cities, the database and the report."""
