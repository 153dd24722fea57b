"""One city's events as tables, with their reasons."""

from typing import Any, NamedTuple

import polars as pl

from geostyle.core.series import Panel
from geostyle.core.text import slug
from geostyle.events.calendars import holidays_in, next_week
from geostyle.events.grouping import Group, happenings
from geostyle.events.keywords import Keyword
from geostyle.events.outliers import Evidence, robust_evidence
from geostyle.events.paper import binomial_evidence, paper_groups
from geostyle.events.reasons import Crowd, keywords_and_photos, signature_style
from geostyle.settings import Settings
from geostyle.tables.events import CITY_EVENTS, EVENT_PHOTOS, EVENT_TRENDS


class CityEvents(NamedTuple):
    events: pl.DataFrame
    trends: pl.DataFrame
    photos: pl.DataFrame


def event_groups(panel: Panel, settings: Settings) -> tuple[Evidence, list[Group]]:
    """The chosen method's test and grouping, for one city's panel."""
    if settings.events.method == "paper":
        evidence = binomial_evidence(panel, settings.fit)
        return evidence, paper_groups(evidence)
    evidence = robust_evidence(panel, settings.events.false_discovery_rate)
    return evidence, happenings(panel.series, evidence)


def city_events(
    trends: pl.DataFrame, settings: Settings, country: str | None = None, crowd: Crowd | None = None
) -> CityEvents:
    """The events in one city's trends."""
    panel = Panel.capped(trends)
    evidence, groups = event_groups(panel, settings)
    events, risers, photos = [], [], [EVENT_PHOTOS.empty()]
    for group in groups:
        rising = _rising(panel, evidence, group, settings.events.method == "robust", crowd)
        lead, weeks = rising[0], [panel.week(column) for column in group.weeks]
        event = f"{lead['city']}-{weeks[0]}"
        if settings.events.method == "paper":
            event += f"-{slug(lead['attribute'])}-{slug(lead['value'])}-{group.rows[0]}"
        terms: list[Keyword] = []
        if (
            crowd
            and (probability := crowd.probability(lead["attribute"], lead["value"])) is not None
        ):
            terms, best = keywords_and_photos(crowd.people, probability, weeks, settings)
            photos.append(EVENT_PHOTOS.conform(best.with_columns(event=pl.lit(event))))
        years = [panel.week(column) for column in group.occurrences(evidence)]
        last = panel.week(panel.share.shape[1] - 1)
        events.append(
            lead
            | {
                "event": event,
                "weeks": weeks,
                "annual": len(years) > 1,
                "saliency": group.saliency,
                "keywords": [keyword.term for keyword in terms],
                "weather_like": group.weather_like and not any(k.stands_out for k in terms),
                "holidays": holidays_in(country, weeks),
                "next_expected": next_week(years, country, last) if len(years) > 1 else None,
                "style": next((r["value"] for r in rising if r["attribute"] == "style"), None),
            }
        )
        risers += [row | {"event": event, "position": i} for i, row in enumerate(rising, 1)]
    return CityEvents(
        pl.DataFrame(events, CITY_EVENTS.schema),
        pl.DataFrame(risers, EVENT_TRENDS.schema),
        pl.concat(photos),
    )


def _rising(
    panel: Panel, evidence: Evidence, group: Group, with_style: bool, crowd: Crowd | None
) -> list[dict[str, Any]]:
    """The group's trends in order of evidence, and its signature style if no style is among them."""
    rows, totals = group.ranked_rows(evidence)
    ranked = list(zip(rows.tolist(), totals.tolist(), strict=True))
    if with_style and "style" not in panel.series["attribute"][rows]:
        style = signature_style(panel, evidence, int(rows[0]), group.weeks, crowd)
        if style is not None:
            ranked.append((style, min(evidence.surprise[style, group.weeks].max(), totals[-1])))
    rising = []
    for row, total in ranked:
        column = group.weeks[evidence.z[row, group.weeks].argmax()]
        share, expected = float(panel.share[row, column]), float(evidence.expected[row, column])
        facts = {"share": share, "expected": expected, "lift": share / expected, "evidence": total}
        rising.append(panel.series.row(row, named=True) | facts | {"peak": panel.week(column)})
    return rising
