"""Numbers as people write them: decimal commas, grouped thousands, percentages."""

import polars as pl

from geostyle.inputs.parsing.sheet import Sheet

_BLANKS = ["na", "n/a", "n.a.", "nan", "null", "none", "nil", "nat", "#n/a", r"\n", "-", "–", "—"]
_GROUPED = r"^[+-]?[1-9]\d{0,2}([.,]\d{3})+$"


def without_blanks(text: pl.Series) -> pl.Series:
    """The column with `N/A` and its kin as null."""
    short = text.filter(text.str.len_bytes() <= 4).unique()
    blanks = short.filter(short.str.to_lowercase().is_in(_BLANKS))
    return text.replace(blanks, None) if len(blanks) else text


def decimals(text: pl.Series) -> pl.Series:
    """Floats, or null where a cell is no finite number. The last of `.` and `,` is the point."""
    numbers = text.cast(pl.Float64, strict=False)
    if numbers.null_count() > text.null_count():
        bare = text.str.normalize("NFKC").str.replace_all(r"[\s'’_]", "").str.replace("−", "-")
        comma_last = bare.str.contains(r",[^.,]*$")
        european = bare.str.replace_all(".", "", literal=True).str.replace(",", ".", literal=True)
        plain = european.zip_with(comma_last, bare.str.replace_all(",", "", literal=True))
        numbers = plain.cast(pl.Float64, strict=False)
    return numbers.set(~numbers.is_finite().fill_null(False), None)


def numbers(sheet: Sheet, column: str, text: pl.Series | None = None) -> pl.Series:
    """A column of floats, read from `text` if given. Any other text is refused."""
    text = without_blanks(sheet.text(column) if text is None else text)
    values = decimals(text)
    sheet.refuse(
        values.is_null() & text.is_not_null(),
        lambda row: f"{column} is `{row[column]}`, which is not a number. Mend it or empty it.",
    )
    return values


def whole_numbers(sheet: Sheet, column: str) -> pl.Series:
    """A column of counts. In a count, `1.234` and `1,234` can only be thousands."""
    text = sheet.text(column)
    grouped = text.str.contains(_GROUPED).fill_null(False)
    if grouped.any() and not text.str.contains(r"[.,]000$").all():
        text = text.str.replace_all("[.,]", "").zip_with(grouped, text)
    elif grouped.any() and not text.str.contains(r"^(\d{4,}|0)[.,]000$").any():
        sheet.refuse(
            grouped,
            lambda row: (
                f"{column} is `{row[column]}`: the zeros may be thousands or decimals. "
                "Write counts as bare digits."
            ),
        )
    values = numbers(sheet, column, text)
    sheet.refuse(
        (values < 0) | (values > 1e15) | (values != values.round()),
        lambda row: (
            f"{column} is `{row[column]}`, which is not a count. "
            "For fractions, give `share` and `n` in place of `k` and `n`."
        ),
    )
    return values.cast(pl.Int64)


def shares(sheet: Sheet, column: str, percent: bool = False) -> pl.Series:
    """A column of shares from 0 to 1.

    Bare numbers are percentages if the header says so or a fifth of them exceed 1; a stray number
    above 1 is more likely a slip, and is refused. `<1` stands for half of 1.
    """
    text = sheet.text(column)
    marked = text.str.contains("%", literal=True).fill_null(False)
    below = text.str.starts_with("<").fill_null(False)
    values = numbers(sheet, column, text.str.strip_chars("<% \u00a0\u202f"))
    bare = values.filter(~marked & (values > 0))
    percent = percent or 5 * (bare > 1).sum() >= max(len(bare), 1)
    values = values / (1 + below.cast(pl.Int8)) / (1 + 99 * (marked | percent).cast(pl.Int8))
    sheet.refuse(
        (values < 0) | (values > 1),
        lambda row: (
            f"{column} is `{row[column]}`, but a share lies from 0 to 1. "
            "If these are percentages, head the column `percent` or add % signs."
        ),
    )
    return values.round(12)
