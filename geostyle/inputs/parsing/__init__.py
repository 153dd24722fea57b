"""From the bytes of a table to typed columns."""
