"""What the people in an event's photos say about it: keywords, best photos, signature style."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import date

import numpy as np
import polars as pl

from geostyle.core.arrays import FloatArray, IntArray
from geostyle.core.series import Panel, monday
from geostyle.core.text import words
from geostyle.events.keywords import Keyword, keywords
from geostyle.events.outliers import Evidence
from geostyle.settings import Settings

_PHOTOS = 8
_PHOTO = ["image", "taken_at"]
_USUAL_USERS = 100  # with fewer who wear it in other weeks, everyone shows what is usual to say
_SIGNATURE_Z = 2.0


@dataclass(frozen=True)
class Crowd:
    """The people behind a city's trends, and each one's probability of an attribute's value."""

    people: pl.DataFrame
    probability: Callable[[str, str], FloatArray | None]


def signature_style(
    panel: Panel, evidence: Evidence, lead: int, columns: IntArray, crowd: Crowd | None
) -> int | None:
    """The panel's row for the style that sets apart those who wear row `lead` in those weeks.

    A style that merely rose at the same time may be worn by others, so only where there are no
    photos is it the one that rose most.
    """
    styles = np.flatnonzero((panel.series["attribute"] == "style").to_numpy())
    if not len(styles):
        return None
    z = evidence.z[styles][:, columns].max(axis=1)
    values = panel.series.select("attribute", "value")[[lead, *styles.tolist()]].rows()
    known = [p for value in values if crowd and (p := crowd.probability(*value)) is not None]
    if crowd and len(known) == len(values):
        during = _during(crowd.people, [panel.week(column) for column in columns]).to_numpy()
        wearers, *worn = (each[during] for each in known)
        usual = wearers.sum() * evidence.expected[styles][:, columns].mean(axis=1)
        z = (z > 0) * (np.array(worn) @ wearers - usual) / np.sqrt(usual + 0.5)
    return int(styles[z.argmax()]) if z.max() > _SIGNATURE_Z else None


def _during(people: pl.DataFrame, weeks: list[date]) -> pl.Series:
    return people.select(monday(pl.col("taken_at")).is_in(weeks)).to_series()


def keywords_and_photos(
    people: pl.DataFrame, probability: FloatArray, weeks: list[date], settings: Settings
) -> tuple[list[Keyword], pl.DataFrame]:
    """Keywords of the photos that show the value, and the best of those photos, one a user."""
    during = _during(people, weeks)
    # A faint value may be likelier than not for nobody; the likeliest still show it best.
    likely = probability >= min(0.5, probability[during.to_numpy()].max(initial=0) / 2)
    showing = (
        people.with_columns(during=during, probability=pl.Series(probability))
        .filter(likely)
        .sort("probability", descending=True, maintain_order=True)
        .unique(_PHOTO, keep="first", maintain_order=True)
    )
    inside, outside = showing.filter("during"), showing.filter(~pl.col("during"))
    if outside.select(pl.coalesce("user", "image")).n_unique() < _USUAL_USERS:
        outside = people.filter(~during).unique(_PHOTO, keep="first", maintain_order=True)
    terms = keywords(inside, outside, settings.trends.user_cap)[: settings.events.keywords]
    text = words(pl.col("caption").fill_null(""))
    matches = pl.sum_horizontal(0, *(text.str.contains(k.term, literal=True) for k in terms))
    best = (
        inside.with_columns(matches=matches)
        .sort("matches", descending=True, maintain_order=True)
        .filter(pl.col("user").is_null() | pl.col("user").is_first_distinct())
    )
    return terms, best.head(_PHOTOS).with_row_index("position", 1)
