"""Warnings about a city's trends. Each is a sentence, or None if all is well."""

import polars as pl

from geostyle.core.series import SERIES

THIN = 30
"""With fewer people in a week, a share's 95% interval can be wider than ±0.17."""


def _volume(trends: pl.DataFrame) -> pl.DataFrame:
    return trends.drop_nulls("n").group_by("week").agg(pl.col("n").max()).sort("week")


def thin_weeks(trends: pl.DataFrame) -> str | None:
    recent = _volume(trends)["n"].tail(26)
    if 2 * (thin := (recent < THIN).sum()) > len(recent):
        return (
            f"{thin} of its last {len(recent)} weeks have under {THIN} people, so shares are rough."
        )
    return None


def fall_in_volume(trends: pl.DataFrame) -> str | None:
    """The very last week may be under way, so it takes two low weeks."""
    volume = _volume(trends).tail(14)
    if volume.height < 6:
        return None
    usual, latest = volume[:-2].select(pl.col("n").median()).item(), max(volume["n"][-2:])
    if 2 * latest < usual:
        return (
            f"Its last two weeks have at most {latest:,} people each, against {usual:,.0f} before."
        )
    return None


def poor_fits(fits: pl.DataFrame, trends: pl.DataFrame) -> str | None:
    share = pl.col("share")
    noise = trends.group_by(SERIES).agg(noise=(share * (1 - share) / pl.col("n")).mean().sqrt())
    missing = pl.col("rmse") > pl.max_horizontal(0.1, 3 * pl.col("noise"))
    if 5 * (poor := fits.join(noise, on=SERIES).filter(missing).height) > fits.height:
        return f"{poor} of its {fits.height} curves miss their series by far more than chance."
    return None
