"""From people's probabilities, or from counts, to weekly trends (GeoStyle §3.1)."""

import numpy as np
import polars as pl

from geostyle.core.arrays import FloatArray
from geostyle.core.series import monday
from geostyle.trends.curve import Z_95

_ONE = 2**30  # a probability of 1, in fixed point


def user_weights(people: pl.DataFrame, cap: int) -> pl.Series:
    """Each person's weight, such that no user weighs over `cap` in a week. 0 caps nobody."""
    posted = pl.len().over("user", monday(pl.col("taken_at")))
    capped = pl.col("user").is_not_null() & (posted > cap) & (cap > 0)
    return people.select(weight=pl.when(capped).then(cap / posted).otherwise(1.0)).to_series()


def photo_trends(
    people: pl.DataFrame, probabilities: FloatArray, values: pl.DataFrame, user_cap: int
) -> pl.DataFrame:
    """The mean probability of each value in each week, for one city.

    `probabilities` has a row for each of `people` and a column for each of `values`. Sums are in
    fixed point, since parallel floating-point sums differ from run to run.
    """
    import duckdb

    names = [f"p{position}" for position in range(values.height)]
    units = (probabilities * _ONE).astype(np.int32)
    wide = pl.DataFrame(units, names, orient="row").with_columns(
        user_weights(people, user_cap), week=people.select(monday(pl.col("taken_at"))).to_series()
    )
    sums = ", ".join(f"sum({name})::DECIMAL(24, 0)" for name in names)
    with duckdb.connect() as connection:
        connection.register("wide", wide.to_arrow())
        weekly = connection.sql(f"""
            WITH by_weight AS (
                SELECT week, weight::DECIMAL(10, 9) AS weight, count(*) AS n, [{sums}] AS sums
                FROM wide GROUP BY ALL
            )
            SELECT week, position - 1 AS position, sum(n)::BIGINT AS n,
                   sum(total)::DOUBLE / sum(n) AS share,
                   sum(n * weight)::DOUBLE AS capped_n,
                   sum(total * weight)::DOUBLE / sum(n * weight)::DOUBLE AS capped_share
            FROM (SELECT *, unnest(sums) AS total, generate_subscripts(sums, 1) AS position
                  FROM by_weight)
            GROUP BY ALL""").pl()
    series = values.select("city", "attribute", "value")[weekly["position"]]
    shares = (pl.col("share", "capped_share") / _ONE).clip(0, 1)
    return with_intervals(weekly.with_columns(shares, *series))


def count_trends(counts: pl.DataFrame) -> pl.DataFrame:
    """Trends from rows that have `share` and, where it is known, `n`."""
    return with_intervals(counts.with_columns(capped_n="n", capped_share="share"))


def with_intervals(trends: pl.DataFrame) -> pl.DataFrame:
    """Adds Wilson's 95% interval, which stays sound at a share of 0 or 1."""
    share, pull = pl.col("share"), Z_95**2 / pl.col("n")
    centre = (share + pull / 2) / (1 + pull)
    half = (pull * share * (1 - share) + pull**2 / 4).sqrt() / (1 + pull)
    return trends.with_columns(
        low=(centre - half).clip(0, share), high=(centre + half).clip(share, 1)
    )
