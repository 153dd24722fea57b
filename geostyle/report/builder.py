"""The data of the report's pages, as plain lists and dicts. It names no user and no image file."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import polars as pl

from geostyle.core.arrays import FloatArray
from geostyle.core.series import SERIES, Panel
from geostyle.trends.curve import CurveParams, seasonal_curve
from geostyle.trends.health import THIN

Content = dict[str, Any]
Pictures = Callable[[pl.DataFrame], pl.DataFrame]
"""Adds `picture`, a file of the report, to rows that name a person or an item; drops the rest."""

LISTED_EVENTS = 1000
_LISTED_MOVERS = 12
_DECIMALS = 7  # real shares go down to hundredths of a percent
_SIMILAR_FOR = 3


def overview(tables: Mapping[str, pl.DataFrame], warnings: list[tuple[str, str]]) -> Content:
    """What every page needs. `tables` holds public tables by name."""
    last = tables["movers"].group_by("city").agg(pl.col("week").max())
    series = tables["fits"].select(SERIES)
    events = tables["events"].head(LISTED_EVENTS)
    strength = pl.col("change").abs().rank("ordinal", descending=True).over("direction")
    movers = tables["movers"].filter("significant", pl.col("value") != "No").sort(SERIES)
    return {
        "cities": tables["cities"].join(last, on="city", how="left").sort("name").to_dicts(),
        "values": series.group_by("attribute", "value")
        .agg(cities="city")
        .sort("attribute", "value")
        .to_dicts(),
        "styles": dict(tables["styles"].select("value", "name").rows()),
        "events": events.to_dicts(),
        "eventCount": tables["events"].height,
        "movers": movers.filter(strength <= _LISTED_MOVERS)
        .sort(pl.col("change").abs(), descending=True)
        .to_dicts(),
        "warnings": warnings,
        "rejected": tables["rejected"].height,
        "catalogs": tables["topics"]["catalog"].unique().sort().to_list(),
        "thin": THIN,
        **{name: tables[name].to_dicts() for name in ("backtests", "table2", "attribute_quality")},
    }


def land() -> list[tuple[int, int]]:
    """Cells of two degrees that hold a town: a world map that needs no outlines."""
    from geostyle.core.gazetteer import town_positions

    return [
        tuple(cell)
        for cell in np.unique(np.round(town_positions() / 2).astype(int) * 2, axis=0).tolist()
    ]


def city_content(tables: Mapping[str, pl.DataFrame], pictures: Pictures) -> Content:
    """One city's series, event details and galleries, from its own rows of the public tables."""
    trends = tables["trends"]
    panel = Panel.from_trends(trends)
    bands = {
        end: Panel.from_trends(trends.with_columns(share=end)).share for end in ("low", "high")
    }
    fits = panel.series.join(tables["fits"], on=SERIES, how="left", maintain_order="left")
    params = CurveParams.of(fits)
    first = panel.observed.argmax(axis=1)[:, None]
    t = np.arange(panel.share.shape[1]) - first
    curves = np.where(t >= 0, seasonal_curve(params, t.astype(float)).clip(0, 1), np.nan)
    ahead = pl.struct(
        pl.col("week").first(),
        *(pl.col(c).round(_DECIMALS).implode() for c in ("share", "low", "high")),
    )
    series = (
        panel.series.with_columns(
            **{
                name: _lists(x)
                for name, x in {
                    "share": panel.share,
                    "n": panel.n,
                    "curve": curves,
                    **bands,
                }.items()
            }
        )
        .join(tables["forecasts"].group_by(SERIES).agg(forecast=ahead), on=SERIES, how="left")
        .join(
            tables["scored_values"].select(*SERIES, "calibrated", "measure"), on=SERIES, how="left"
        )
        .sort(SERIES)
    )

    def galleries(rows: pl.DataFrame, *by: str) -> list[Content]:
        return pictures(rows).group_by(by, maintain_order=True).agg(pictures="picture").to_dicts()

    return {
        "start": panel.start,
        "series": series.drop("city").to_dicts(),
        "eventTrends": tables["event_trends"].to_dicts(),
        "eventPictures": galleries(tables["event_photos"], "event"),
        "galleries": galleries(tables["exemplars"], "attribute", "value"),
        "styles": tables["styles"].sort("share", descending=True).to_dicts(),
    }


def _lists(values: FloatArray) -> pl.Series:
    return (
        pl.Series(values.round(_DECIMALS), nan_to_null=True)
        .cast(pl.List(pl.Float64))
        .list.eval(pl.element().fill_nan(None))
    )


def catalog_content(tables: Mapping[str, pl.DataFrame], pictures: Pictures) -> Content:
    """Topics with their top items, the items like the first few of those, and street matches."""
    topics = (
        tables["topics"]
        .with_columns(pl.col("items").list.head(8))
        .sort("coherence", "prevalence", descending=True, nulls_last=True)
    )
    leading = topics.select("model", item=pl.col("items").list.head(_SIMILAR_FOR)).explode("item")
    similar = (
        tables["similar_items"]
        .join(leading, on=["model", "item"], how="semi")
        .filter(pl.col("rank") <= 6)
    )
    matches = tables["product_matches"].filter(pl.col("rank") <= 8)
    shown = pl.concat(
        [topics["items"].explode(), similar["similar_item"], matches["item"]]
    ).unique()
    items = (
        tables["products"]
        .filter(pl.col("item").is_in(shown.implode()))
        .select("catalog", "item", "title")
    )
    items = items.join(pictures(items).select("item", "picture"), on="item", how="left").sort(
        "item"
    )
    return {
        "topics": topics.drop("visual_words").to_dicts(),
        "items": items.drop("catalog").to_dicts(),
        "similar": similar.group_by("model", "item", maintain_order=True)
        .agg(items="similar_item")
        .to_dicts(),
        "matches": matches.group_by(SERIES, maintain_order=True).agg(items="item").to_dicts(),
        "evaluation": tables["topic_evaluation"].to_dicts(),
    }
