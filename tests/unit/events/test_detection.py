from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest

from geostyle.demo.counts import PlantedEvent, simulated_counts
from geostyle.events.calendars import holidays_in, next_week
from geostyle.events.detection import city_events
from geostyle.events.ranking import ranked_events
from geostyle.events.reasons import Crowd
from geostyle.events.retention import retention
from geostyle.settings import EventSettings, Settings
from geostyle.tables.events import EVENTS
from geostyle.trends.weekly import photo_trends
from tests.helpers.homes import START


def weeks(*numbers):
    return [START + timedelta(weeks=number) for number in numbers]


def trends(*events, cities=("a",), length=144):
    planted = [PlantedEvent(city, *event) for event in events for city in cities]
    table = simulated_counts(dict.fromkeys(cities, 45), START, length, events=planted, dispersion=4)
    return table.with_columns(share=pl.col("k") / pl.col("n"))


def found(table, **settings):
    return city_events(table, Settings(events=EventSettings(**settings)))


YELLOW = ("major_color", "Yellow")


def test_seasons_and_noise_make_few_events_and_the_papers_test_many():
    cities = trends(cities=[f"c{i}" for i in range(44)]).partition_by("city")
    assert sum(found(city).events.height for city in cities) <= 5
    assert found(cities[0], method="paper").events.height > 100


def test_trends_that_spike_together_are_one_event_in_order_of_evidence():
    result = found(
        trends((*YELLOW, weeks(60, 61, 62), 0.3), ("wearing_hat", "Yes", weeks(61), 0.3))
    )
    (event,) = result.events.to_dicts()
    assert (event["weeks"], event["annual"], event["weather_like"]) == (
        weeks(60, 61, 62),
        False,
        False,
    )
    assert result.trends["value"].to_list() == ["Yellow", "Yes"]
    assert result.trends["lift"][0] > 3


def test_a_lunisolar_festival_is_one_annual_event():
    (event,) = found(trends((*YELLOW, weeks(5, 56, 106), 0.2))).events.to_dicts()
    assert (event["weeks"], event["annual"]) == (weeks(5, 56, 106), True)
    assert event["next_expected"] == date(2024, 2, 5)


def test_a_cold_snap_is_weather_like():
    warm = [
        ("wearing_jacket", "Yes"),
        ("wearing_scarf", "Yes"),
        ("multiple_layers", "Multiple layers"),
    ]
    events = found(trends(*[(*value, weeks(70), 0.35) for value in warm])).events
    assert events["weather_like"].to_list() == [True]


@pytest.mark.parametrize(
    "change",
    [
        lambda t: t.with_columns(n=pl.lit(None, pl.Int64)),
        lambda t: t.filter(pl.col("week").is_in(weeks(*range(0, 144, 3)))),
        lambda t: t.filter(pl.col("week").is_in(weeks(*range(52, 64)))),
        lambda t: t.filter(pl.col("week") <= weeks(60)[0]),
        lambda t: t.filter(value="Yellow"),
    ],
    ids=["no n", "gappy", "short", "in the last week", "one series"],
)
def test_a_spike_is_found_in_awkward_series(change):
    events = found(change(trends((*YELLOW, weeks(60), 0.3)))).events
    assert events.sort("saliency").select("value", "weeks").row(-1) == ("Yellow", weeks(60))


@pytest.mark.parametrize("length", [1, 5, 30])
@pytest.mark.parametrize("level", [0.0, 0.4, 1.0])
@pytest.mark.filterwarnings("error")
def test_constant_series_have_no_events(length, level):
    assert found(trends(length=length).with_columns(share=level)).events.is_empty()


def test_ids_and_first_sight_hold_as_weeks_arrive_and_cities_are_linked():
    table = trends((*YELLOW, weeks(50, 51, 102), 0.3), cities=("a", "b"))
    table = table.filter(attribute=YELLOW[0])  # a false outlier in another series could join it
    cities = pl.DataFrame({"city": ["a", "b"], "continent": ["Asia", "Europe"]})

    def ranked(table, earlier, today):
        events = pl.concat(found(city).events for city in table.partition_by("city"))
        return ranked_events(events, cities, earlier, today).filter(value="Yellow").sort("event")

    first = ranked(table.filter(pl.col("week") <= weeks(50)[0]), EVENTS.empty(), date(2022, 1, 1))
    later = ranked(table, first, date(2024, 1, 1))
    assert later.select("event", "first_seen").equals(first.select("event", "first_seen"))
    assert later["link"].to_list() == ["a-2021-12-20"] * 2


def test_a_strong_event_is_retained_more_than_a_faint_one():
    table = trends((*YELLOW, weeks(60), 0.3))
    strong = found(table).events
    faint = strong.with_columns(event=pl.lit("faint"), weeks=pl.lit(weeks(90)))
    result = retention(
        table, pl.concat([strong, faint]), Settings(events=EventSettings(resamples=5))
    )
    assert dict(result.select("event", "retention").rows()) == {
        strong["event"][0]: 1.0,
        "faint": 0.0,
    }


@pytest.mark.parametrize(
    ("past", "country", "expected"),
    [
        ([date(2022, 3, 14), date(2023, 3, 13), date(2024, 3, 11)], None, date(2025, 3, 10)),
        ([date(2022, 1, 31), date(2023, 1, 16), date(2024, 2, 5)], "SG", date(2025, 1, 27)),
        (
            [date(2021, 5, 10), date(2022, 5, 2), date(2023, 4, 17), date(2024, 4, 8)],
            None,
            date(2025, 3, 24),
        ),
    ],
    ids=["solar", "by its holiday", "lunar"],
)
def test_the_next_week_follows_the_events_calendar(past, country, expected):
    assert next_week(past, country, past[-1]) == expected


def test_public_holidays_are_offered():
    assert "Christmas Day" in holidays_in("GB", [date(2023, 12, 25)])
    assert holidays_in(None, [date(2023, 12, 25)]) == []


def test_the_real_counts_give_the_known_events(real_data):
    table = pl.read_csv(real_data / "geostyle/counts.csv", try_parse_dates=True)
    cities = table.with_columns(share=pl.col("k") / pl.col("n")).partition_by("city")
    events = pl.concat(found(city).events for city in cities).sort("saliency", descending=True)
    assert events.height <= 150
    first = ("Bangkok", "Yellow", [date(2015, 11, 30), date(2015, 12, 7)])
    assert events.select("city", "value", "weeks").row(0) == first
    assert ("Chicago", "Green", date(2016, 3, 7)) in events.select("city", "value", "peak").rows()[
        :20
    ]
    snap = events.filter(pl.col("weeks").list.contains(date(2016, 1, 25)), city="Bangkok")
    assert snap["weather_like"].to_list() == [True]


def test_the_signature_style_is_that_of_the_wearers_and_not_one_that_merely_rose():
    def week_of_people(number):
        yellow, dress, coat = (10, 50, 250) if number != 20 else (70, 60, 280)
        seat = np.arange(1000)
        return pl.select(
            image=f"{number}-" + pl.Series(seat).cast(str),
            taken_at=pl.lit(weeks(number)[0]).cast(pl.Datetime),
            Yellow=seat < yellow,
            dress=seat < dress,
            coat=seat >= 1000 - coat,
        )

    people = pl.concat(map(week_of_people, range(30))).with_columns(
        city=pl.lit("a"), person=0, user=pl.lit(None, str), caption=pl.lit(None, str)
    )
    names = {"Yellow": "major_color", "dress": "style", "coat": "style"}
    values = pl.DataFrame({"city": "a", "attribute": names.values(), "value": list(names)})
    table = photo_trends(people, people[list(names)].to_numpy().astype(float), values, 0)
    crowd = Crowd(people, lambda _, value: people[value].to_numpy().astype(float))
    assert city_events(table, Settings()).events["style"].to_list() == ["coat"]
    assert city_events(table, Settings(), crowd=crowd).events["style"].to_list() == ["dress"]


@pytest.mark.parametrize(("often", "low"), [(0.25, 0.01), (0.06, 0)])
def test_a_series_that_flickers_on_and_off_has_no_events(often, low):
    on = np.random.default_rng(0).random(200) < often
    series = {"city": "a", "attribute": "search", "value": "twill", "week": weeks(*range(200))}
    table = pl.DataFrame(series | {"share": low + 0.45 * on}).with_columns(n=pl.lit(None, int))
    assert found(table).events.is_empty()
