"""Dates and times in the usual spellings, and the week that they fall in."""

import re
from datetime import date, datetime

import polars as pl

from geostyle.inputs.parsing.numbers import without_blanks
from geostyle.inputs.parsing.sheet import Sheet

_ISO = ("%Y-%m-%d %H:%M:%S", "%Y-%m-%dT%H:%M:%S", "%Y-%m-%d")
_TIME = (
    r"(?i)[\sT,_]+(?:at\s+)?(?P<hour>\d{1,2})[:h](?P<minute>\d\d)"
    r"(?::(?P<second>\d\d(?:[.,]\d+)?))?\s*(?P<half>[ap]\.?m\.?)?\s*(?P<utc>Z|UTC|GMT)?\s*"
    r"(?:(?P<sign>[+-])(?P<zone_hour>\d\d?):?(?P<zone_minute>\d\d)?)?"
)
_COMPACT = r"^(\d{4})(\d\d)(\d\d)[T_ -]?(\d\d)(\d\d)(\d\d)(Z|[+-][\d:]+)?$"
_EITHER_ORDER = r"^(?:[^\W\d]+,?\s+)?(\d\d?)\s?[./-]\s?(\d\d?)\s?[./-]\s?(\d{4}|\d\d)\.?$"
_ISO_WEEK = re.compile(r"(\d{4})[-_ ]?W(\d\d?)(?:-?(\d))?", re.IGNORECASE)
MONTH = r"(?i)^(\d{4}[-/.m]\d\d?|\d\d?[-/.]\d{4}|[a-z]{3,9}[ ,-]+(\d{4}|\d\d))$"
_EXCEL_EPOCH = datetime(1899, 12, 30)


def moments(sheet: Sheet, column: str, date_order: str) -> pl.DataFrame:
    """`clock`, the time as written, and `offset`, its minutes ahead of UTC if a zone was given.

    `clock` is null where the cell is empty or no date. The order of day and month is the same
    for the whole column; if it cannot be told, the sheet is refused.
    """
    text = without_blanks(sheet.text(column))
    sample = text.drop_nulls().head(100)
    form = min(_ISO, key=lambda f: sample.str.to_datetime(f, strict=False).null_count())
    # Two-digit years would pass for ISO dates in the first century.
    clock = text.str.to_datetime(form, time_unit="us", strict=False, cache=False)
    clock = clock.set((clock < datetime(1000, 1, 1)).fill_null(False), None)
    result = pl.DataFrame({"clock": clock}).with_columns(offset=pl.lit(None, pl.Int64))
    rest = clock.is_null() & text.is_not_null()
    if not rest.any():
        return result
    spelled, rows = _spelled(sheet.filter(rest), column, date_order), rest.arg_true()
    return pl.DataFrame([cells.scatter(rows, spelled[cells.name]) for cells in result])


def local_times(written: pl.DataFrame, zones: pl.Series) -> pl.Series:
    """`moments` on the clock of each row's zone. With no offset or no zone, as written."""
    clock = written["clock"].clone()
    frame = written.with_columns(zone=zones).with_row_index("row").drop_nulls()
    for (zone,), rows in frame.partition_by("zone", as_dict=True).items():
        utc = (pl.col("clock") - pl.duration(minutes="offset")).dt.replace_time_zone("UTC")
        local = utc.dt.convert_time_zone(str(zone)).dt.replace_time_zone(None)
        clock.scatter(rows["row"], rows.select(local).to_series())
    return clock


def _spelled(sheet: Sheet, column: str, date_order: str) -> pl.DataFrame:
    """Splits off the time by pattern; the days that are left are few, and are read one by one."""
    text = pl.col(column).str.replace(_COMPACT, "$1-$2-$3 $4:$5:$6$7")
    parts = sheet.cells.select(
        text.str.extract_groups(_TIME).struct.unnest(),
        day=text.str.replace(_TIME, " ").str.strip_chars(),
        number=text.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False),
    )
    number = pl.col("number")
    compact_day = number.is_between(19_000_101, 21_001_231) & (number == number.floor())
    days = parts.select(pl.when(number.is_null() | compact_day).then("day")).to_series()
    day_first = _day_first(sheet, column, days, date_order)
    known = {day: _day(day, day_first) for day in days.drop_nulls().unique()}

    def part(name: str) -> pl.Expr:
        return pl.col(name).str.replace(",", ".", literal=True).cast(pl.Float64).fill_null(0)

    half = pl.col("half").str.head(1).str.to_lowercase()
    hour = (
        pl.when(half.is_null()).then(part("hour")).otherwise(part("hour") % 12 + 12 * (half == "p"))
    )
    seconds = hour * 3600 + part("minute") * 60 + part("second")
    sound = (hour <= 24) & (part("minute") < 60) & (part("second") < 61)
    midnight = days.replace_strict(known, default=None, return_dtype=pl.Date)
    zone = (part("zone_hour") * 60 + part("zone_minute")) * (1 - 2 * (pl.col("sign") == "-"))
    serial = number.is_between(20_000, 80_000)  # Excel's day numbers, 1954 to 2119
    unix = (number.is_between(1e8, 1e19) | (number == 0)) & ~compact_day
    unix_seconds = number / 1000 ** ((number.abs().log10() - 8) // 3).clip(0, 3)

    def after(start: pl.Expr, seconds: pl.Expr) -> pl.Expr:
        micro = (seconds * 1e6).round().cast(pl.Int64, strict=False)
        return start.cast(pl.Datetime("us")) + pl.duration(microseconds=micro)

    return parts.select(
        clock=pl.when(serial)
        .then(after(pl.lit(_EXCEL_EPOCH), (number * 86_400).round()))
        .when(unix)
        .then(after(pl.lit(datetime(1970, 1, 1)), unix_seconds))
        .when(sound)
        .then(after(pl.lit(midnight), seconds)),
        offset=pl.coalesce(zone, pl.when(unix | pl.col("utc").is_not_null()).then(0)).cast(
            pl.Int64
        ),
    )


def _day_first(sheet: Sheet, column: str, days: pl.Series, date_order: str) -> bool:
    if date_order != "auto":
        return date_order == "day-first"
    first, second = (days.str.extract(_EITHER_ORDER, group).cast(pl.Int32) for group in (1, 2))
    day_first, month_first = (first > 12) & (second <= 12), (second > 12) & (first <= 12)
    cure = 'Set `date_order = "day-first"` or `"month-first"` under [inputs] in geostyle.toml.'
    if day_first.any() and month_first.any():
        fewer = min(day_first, month_first, key=lambda rows: rows.sum())
        problem = "puts day and month in another order than other rows do. Use one order."
        sheet.refuse(fewer, lambda row: f"{column} `{row[column]}` {problem}")
    if not (day_first.any() or month_first.any()):
        sheet.refuse(
            (first != second) & (first <= 12) & (first > 0),
            lambda row: f"in {column} `{row[column]}`, day and month cannot be told apart. {cure}",
        )
    return day_first.any()


def _day(text: str, day_first: bool) -> date | None:
    from dateutil.parser import parse

    try:
        if week := _ISO_WEEK.fullmatch(text):
            return date.fromisocalendar(int(week[1]), int(week[2]), int(week[3] or 1))
        if either := re.match(_EITHER_ORDER, text):
            day, month = (either[1], either[2]) if day_first else (either[2], either[1])
            form = "%Y %m %d" if len(either[3]) == 4 else "%y %m %d"
            return datetime.strptime(f"{either[3]} {month} {day}", form).date()
        text = re.sub(r"^(\d{4}):(\d\d):", r"\1-\2-", text)  # as EXIF writes it
        # What the text leaves out comes from the default, so two defaults expose a partial date.
        defaults = (datetime(2004, 1, 1), datetime(2008, 3, 3))
        one, other = (parse(text, default=day, ignoretz=True).date() for day in defaults)
    except ValueError, OverflowError:
        return None
    return one if one == other else None
