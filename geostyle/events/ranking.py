"""All cities' events in one order, linked where they coincide."""

from datetime import date

import numpy as np
import polars as pl


def ranked_events(
    events: pl.DataFrame, cities: pl.DataFrame, earlier: pl.DataFrame, today: date
) -> pl.DataFrame:
    """Adds `rank`, `link` and `first_seen`. `earlier` is this function's last result."""
    events = events.sort("saliency", "event", descending=[True, False]).with_row_index("rank", 1)
    # An event that gains an earlier week, and with it another id, is not news.
    seen = (
        events.select("event", "city", "weeks")
        .explode("weeks")
        .join(_first_seen(earlier), on=["city", "weeks"])
        .group_by("event")
        .agg(pl.col("first_seen").min())
    )
    return events.join(seen, on="event", how="left", maintain_order="left").with_columns(
        pl.col("first_seen").fill_null(today), link=_links(events, cities)
    )


def _first_seen(earlier: pl.DataFrame) -> pl.DataFrame:
    weeks = earlier.select("city", "weeks", "first_seen").explode("weeks")
    return weeks.group_by("city", "weeks").agg(pl.col("first_seen").min())


def _links(events: pl.DataFrame, cities: pl.DataFrame) -> pl.Series:
    """For events in several cities at once, the least of their ids.

    They share a week and their leading trend or first keyword. Weather joins only the cities of
    one continent.
    """
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    if events.is_empty():
        return pl.Series(dtype=pl.String)
    area = pl.when("weather_like").then(pl.coalesce("continent", "city")).otherwise(pl.lit(""))
    traits = pl.concat_list(
        pl.format("{} {} {}", area, "attribute", "value"), pl.col("keywords").list.first()
    )
    ties = (
        events.join(cities.select("city", "continent"), on="city", how="left")
        .select("city", "weeks", row=pl.col("rank") - 1, trait=traits)
        .explode("weeks")
        .explode("trait")
        .drop_nulls("trait")
        .filter(pl.col("city").n_unique().over("weeks", "trait") > 1)
        .select("row", hub=pl.col("row").min().over("weeks", "trait"))
    )
    edges = (np.ones(ties.height), (ties["row"].to_numpy(), ties["hub"].to_numpy()))
    _, label = connected_components(coo_array(edges, (events.height,) * 2), directed=False)
    link = pl.when(pl.len().over("label") > 1).then(pl.col("event").min().over("label"))
    return events.with_columns(label=label).select(link).to_series()
