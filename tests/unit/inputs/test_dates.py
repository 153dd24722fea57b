from datetime import UTC, date, datetime, timedelta
from zoneinfo import ZoneInfo

import polars as pl
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from geostyle.core.series import monday
from geostyle.errors import InputError
from geostyle.inputs.parsing.dates import local_times, moments
from geostyle.inputs.parsing.sheet import LINE, Sheet

ZONES = [
    "Pacific/Kiritimati",
    "Pacific/Pago_Pago",
    "Europe/Madrid",
    "America/Sao_Paulo",
    "Asia/Kolkata",
]


def local(*cells, zone="Europe/Madrid", order="auto"):
    sheet = Sheet("t", pl.DataFrame({"when": cells}).with_row_index(LINE, 2))
    return local_times(moments(sheet, "when", order), pl.Series([zone] * len(cells)))


@pytest.mark.parametrize(
    "text",
    [
        *("2016-03-14 15:30:00", "2016-03-14T15:30", "2016/03/14 15:30", "2016:03:14 15:30:00"),
        *("14/03/2016 15:30", "14.03.16 15:30", "3/14/2016 3:30 PM", "March 14, 2016 at 3:30 pm"),
        *("2016-03-14T14:30:00Z", "2016-03-14 14:30:00+00", "2016-03-14T09:30:00.000-05:00"),
        *("Mon, 14 Mar 2016 14:30:00 GMT", "Mon Mar 14 14:30:00 +0000 2016", "20160314_153000"),
        *("1457965800", "1457965800000", "1457965800.0", "42443.6458333333"),
    ],
)
def test_the_usual_spellings_mean_one_time(text):
    assert local(text).item() == datetime(2016, 3, 14, 15, 30)


@pytest.mark.parametrize("text", ["2016-W11", "2016W11", "20160314", "14-Mar-2016", "42443"])
def test_the_usual_spellings_mean_one_day(text):
    assert local(text).item() == datetime(2016, 3, 14)


@pytest.mark.parametrize(
    "text", ["2016", "March 2016", "2016-02-30", "2016-03-14 25:61", "7", "soon"]
)
def test_what_is_no_whole_date_is_null(text):
    assert local(text).item() is None


def test_the_order_of_day_and_month_holds_for_the_whole_column():
    assert local("01/02/2024", "13/02/2024")[0] == datetime(2024, 2, 1)
    assert local("01/02/2024", "02/13/2024")[0] == datetime(2024, 1, 2)
    assert local("01/02/2024", order="day-first")[0] == datetime(2024, 2, 1)
    with pytest.raises(InputError, match="cannot be told apart"):
        local("01/02/2024", "03/04/2024")
    with pytest.raises(InputError, match="another order"):
        local("13/02/2024", "02/13/2024")


@given(
    st.datetimes(datetime(1995, 1, 1), datetime(2035, 1, 1)),
    st.sampled_from(ZONES),
    st.sampled_from(ZONES),
)
@example(datetime(2021, 1, 3, 10, 30), "Pacific/Kiritimati", "Pacific/Pago_Pago")  # week 53 ends
@example(datetime(2016, 10, 30, 23, 30), "Europe/Madrid", "Asia/Kolkata")  # summer time ends
@example(datetime(2017, 10, 16, 2, 30), "America/Sao_Paulo", "Europe/Madrid")
def test_a_week_is_its_monday_in_the_citys_own_time(utc, city_zone, written_zone):
    moment = utc.replace(microsecond=0, tzinfo=UTC)
    cells = (moment.astimezone(ZoneInfo(written_zone)).isoformat(), str(int(moment.timestamp())))
    weeks = local(*cells, zone=city_zone).to_frame("t").select(monday(pl.col("t"))).to_series()
    day = moment.astimezone(ZoneInfo(city_zone)).date()
    assert weeks.to_list() == [day - timedelta(days=day.weekday())] * 2


@given(st.dates(date(1995, 1, 1), date(2035, 1, 1)))
@example(date(2021, 1, 3))
def test_an_iso_week_is_its_monday(day):
    assert local(day.strftime("%G-W%V")).item().date() == day - timedelta(days=day.weekday())
