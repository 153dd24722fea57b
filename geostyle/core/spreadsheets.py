"""CSV that is safe to open in a spreadsheet."""

import polars as pl

_FORMULA = r"^([=+\-@\t\r])"


def csv_text(frame: pl.DataFrame) -> str:
    """Text that a spreadsheet would run as a formula gets an apostrophe before it."""
    headers = pl.Series(frame.columns, dtype=pl.String).str.replace(_FORMULA, "'$1")
    text = pl.col(pl.String, pl.Categorical, pl.Enum).cast(pl.String)
    safe = frame.with_columns(text.str.replace(_FORMULA, "'$1"))
    return safe.rename(dict(zip(frame.columns, headers, strict=True))).write_csv()
