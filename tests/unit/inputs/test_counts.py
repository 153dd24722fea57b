from datetime import date, timedelta

import pytest

from geostyle.core.gazetteer import Gazetteer
from geostyle.errors import InputError
from geostyle.inputs.registry import read_input
from geostyle.settings import Settings

HEADER = "city,week,attribute,value,k,n\n"


@pytest.fixture
def read(home):
    def read(text, columns=("week", "n", "share")):
        home.write("counts/t.csv", text)
        reading = read_input(home.root, "inputs/counts/t.csv", Gazetteer(), Settings())
        return reading.rows.select(columns).rows()

    return read


def test_days_are_summed_into_weeks(read):
    days = [f"Paris,{date(2024, 1, 1) + timedelta(days=d)},hat,yes,{d},10\n" for d in range(8)]
    assert read(HEADER + "".join(days)) == [
        (date(2024, 1, 1), 70, 0.3),
        (date(2024, 1, 8), 10, 0.7),
    ]


def test_empty_cells_and_empty_weeks_are_gaps(read):
    rows = (
        "a,2024-01-01,x,y,1,4\na,2024-01-08,x,y,0,0\na,2024-01-15,x,y,,\na,2024-03-04,x,y,N/A,3\n"
    )
    assert read(HEADER + rows) == [(date(2024, 1, 1), 4, 0.25)]


@pytest.mark.parametrize(
    ("header", "cells"),
    [("share", ("12.5%", "0.5 %")), ("percent", ("12.5", "0.5")), ("share", ("12.5", "0.5"))],
)
def test_percentages_are_shares(read, header, cells):
    text = f"city,week,attribute,value,{header}\na,2024-01-01,x,y,{cells[0]}\na,2024-01-08,x,y,{cells[1]}"
    assert read(text, ["share"]) == [(0.125,), (0.005,)]


def test_a_google_trends_export_is_read_with_its_sundays(read):
    text = "Category: All categories\n\nWeek,denim: (Worldwide),silk: (Worldwide)\n"
    text += "2024-01-07,100,<1\n2024-01-14,1,0\n"
    assert read(text, ["city", "attribute", "value", "week", "share"]) == [
        ("world", "search", "denim", date(2024, 1, 8), 1.0),
        ("world", "search", "denim", date(2024, 1, 15), 0.01),
        ("world", "search", "silk", date(2024, 1, 8), 0.005),
        ("world", "search", "silk", date(2024, 1, 15), 0.0),
    ]


def test_a_wide_table_of_counts_equals_the_long_one(read):
    columns = ["city", "attribute", "value", "week", "n", "share"]
    wide = read("city,week,n,hat: yes,hat: no\nRome,2024-W01,10,3,7\n", columns)
    assert wide == read(
        HEADER + "Rome,2024-01-01,hat,yes,3,10\nRome,2024-01-01,hat,no,7,10\n", columns
    )


def test_known_values_take_their_usual_spelling(read):
    rows = read(HEADER + "a,2024-01-01,Major Color,YELLOW,1,2\n", ["attribute", "value"])
    assert rows == [("major_color", "Yellow")]


def test_a_state_and_its_city_stay_apart_but_two_spellings_do_not(read):
    names = ["New York", "New York City", "Kyiv", "Kiev", "Georgia", "us"]
    text = HEADER + "".join(f"{name},2024-01-01,x,y,1,2\n" for name in names)
    assert read(text, ["city"]) == [
        ("georgia",),
        ("kiev",),
        ("new-york",),
        ("new-york-city",),
        ("us",),
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (HEADER + "a,2024-01-01,x,y,120,80\n", r"t.csv, line 2: k \(120\) is more than n \(80\)"),
        (HEADER + "a,2024-01-01,x,y,1,8\n\na,2024-01-01,x,y,2,8\n", "line 4: .* than line 2"),
        (HEADER + "".join(f"a,2024-0{m}-01,x,y,1,8\n" for m in (1, 2, 3)), "whole month"),
        (HEADER + "a,2024-01,x,y,1,8\n", "whole month"),
        (HEADER + "a,01/04/2024,x,y,1,8\n", "cannot be told apart.*date_order"),
        (HEADER + "a,soon,x,y,1,8\n", "`soon` is not a date"),
        (HEADER + "a,2024-01-01,x,y,many,8\n", "`many`, which is not a number"),
        (HEADER + "a,2024-01-01,x,y,-1,8\n", "not a count"),
        (HEADER + "a,2024-01-01,x,y,1.000,8.000\n", "thousands or decimals"),
        (HEADER + ",2024-01-01,x,y,1,8\n", "city is empty"),
        (HEADER + "a,2024-01-01,x,y,1,8,9\n", "line 2: it has 7 cells"),
        (HEADER + 'a,2024-01-01,x,"y,1,8\na,2024-01-08,x,y,1,8\n', "line 2: a quote"),
        ("city,week,attribute,value,k\na,2024-01-01,x,y,1\n", "t.csv: there is no column `n`"),
        ("city,week,attribute,k,n\na,2024-01-01,x,1,2\n", "no column `value`"),
        ("city,week,week,attribute,value,share\n", "two columns are headed `week`"),
        ("", "empty"),
    ],
)
def test_a_fault_is_named_with_its_place(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)


def test_one_share_above_one_is_a_slip_and_not_a_percentage(read):
    rows = [f"a,2024-W{w:02},x,y,{1.2 if w == 5 else 0.3}\n" for w in range(1, 11)]
    with pytest.raises(InputError, match=r"line 6: share is `1\.2`"):
        read("city,week,attribute,value,share\n" + "".join(rows))
