"""One city's rows from all the files that feed it, and the guard against losing them."""

from datetime import date, timedelta

import polars as pl

from geostyle.core.series import SERIES, monday
from geostyle.errors import GeoStyleError
from geostyle.inputs.readers.counts import one_spelling
from geostyle.tables.common import CORNERS

REMOVAL_LIMIT = 0.2


def impossible_date(column: str, earliest: date, today: date) -> pl.Expr:
    """Why a date cannot be right, or null. Time zones put some places a day ahead of ours."""
    day = pl.col(column).cast(pl.Date)
    return (
        pl.when(day < earliest)
        .then(pl.format("impossible date: {} is before {}", day, pl.lit(str(earliest))))
        .when(day > today + timedelta(days=1))
        .then(pl.format("impossible date: {} is in the future", day))
    )


def merged_manifests(rows: pl.DataFrame) -> pl.DataFrame:
    """Rows in order of source, less repeats: the file whose name sorts last wins."""
    if rows["path"].n_unique() == rows.height:  # a tenth of the time that the rest takes
        return rows
    rows = rows.unique(["path", "taken_at", *CORNERS], keep="last", maintain_order=True)
    # The detector would find again the people whom another row has boxed.
    boxed = pl.col("x1").is_not_null()
    return rows.filter(boxed | ~boxed.any().over("path", "taken_at"))


def merged_counts(rows: pl.DataFrame) -> tuple[pl.DataFrame, list[str]]:
    """Rows in order of source, less those that a later file replaces, and a note on each case."""
    rows = one_spelling(rows).with_columns(winner=pl.col("source").last().over(*SERIES, "week"))
    wins = pl.col("source") == pl.col("winner")
    replaced = rows.filter(~wins).group_by("source", "winner", "city").len().sort("source")
    notes = [
        f"{winner} replaces {count:,} rows of {source} for {city}, since its name sorts last."
        for source, winner, city, count in replaced.rows()
    ]
    return rows.filter(wins), notes


def check_removals(name: str, what: str, before: pl.Series, after: pl.Series) -> None:
    """Raises if over a fifth of a city's rows would go. The series hold each row's date.

    Rows are counted by week, so that renaming files removes nothing and new weeks hide no loss.
    """
    old, new = (
        days.to_frame("day").group_by(monday(pl.col("day"))).agg(pl.len().cast(pl.Int64))
        for days in (before, after)
    )
    lost = (pl.col("len") - pl.col("len_right").fill_null(0)).clip(0).sum()
    check_loss(name, what, old.join(new, on="day", how="left").select(lost).item(), len(before))


def check_loss(name: str, what: str, lost: int, total: int) -> None:
    if lost > REMOVAL_LIMIT * total:
        raise GeoStyleError(
            f"{name} would lose {lost:,} of its {total:,} {what}, so it is left as it was. If a "
            "drive is unmounted, mount it; if this is meant, refresh with --allow-removals."
        )
