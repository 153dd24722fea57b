"""Counts: weekly or daily tables, long or wide, for users who have numbers but no photos."""

import re
from dataclasses import replace

import polars as pl

from geostyle.core.attributes import STREETSTYLE
from geostyle.core.gazetteer import Gazetteer
from geostyle.core.series import SERIES, monday
from geostyle.errors import InputError
from geostyle.inputs.parsing.dates import MONTH, moments
from geostyle.inputs.parsing.numbers import shares, whole_numbers
from geostyle.inputs.parsing.sheet import LINE, Sheet, header_key
from geostyle.inputs.reading import Reading, split_rejected
from geostyle.settings import InputSettings
from geostyle.tables.inputs import COUNT_ROWS

COUNTS_COLUMNS = {
    "city": ("town", "place", "region", "location", "market", "geo", "country"),
    "week": ("week_start", "week_starting", "week_of", "date", "day", "time", "month"),
    "attribute": ("attr",),
    "value": (),
    "k": ("count",),
    "n": ("total",),
    "share": ("proportion", "fraction", "rate"),
    "percent": ("share %", "percentage", "pct", "share_pct"),
}

_SEARCH_TERM = re.compile(r"(.+): \((.+)\)")  # how Google Trends heads a column
_ATTRIBUTE_AND_VALUE = re.compile(r"(.+?)\s*[:=]\s*(.+)")


def read_counts(sheet: Sheet, gazetteer: Gazetteer, settings: InputSettings) -> Reading:
    """One row for each series and week. Empty cells and n = 0 are gaps."""
    sheet.need("week")
    filled = sheet.cells.select(pl.sum_horizontal(pl.exclude(LINE).is_not_null())).to_series()
    written = moments(sheet, "week", settings.date_order)["clock"].cast(pl.Date)
    is_note = written.is_null() & ((filled == 1) | _is_total(sheet))
    notes = sheet.cells.filter(is_note).select(
        LINE, source=pl.lit(sheet.source), reason=pl.lit("a note or a total, not a row of counts")
    )
    sheet, days = sheet.filter(~is_note), written.filter(~is_note)
    is_long = any(sheet.has(name) for name in ("value", "k", "share", "percent"))
    cells = _long(sheet) if is_long else _wide(sheet)
    weeks = pl.DataFrame({"day": days, "week": _weeks(sheet, days), LINE: sheet.cells[LINE]})
    cells = cells.with_columns(weeks[cells["row"]]).drop_nulls("share")

    places = gazetteer.named(cells["city"].unique().sort().to_list(), regions=True)
    slugs = {name: place.city for name, place in places.items()}
    cells = one_spelling(cells.with_columns(pl.col("city").replace(slugs)))
    rows = _weekly(_without_repeats(cells, sheet.source)).with_columns(source=pl.lit(sheet.source))
    _, rejected = split_rejected(notes, pl.format("line {}", LINE))
    return Reading("counts", COUNT_ROWS.conform(rows), rejected, places.values())


def one_spelling(rows: pl.DataFrame) -> pl.DataFrame:
    """Spells alike the attributes and values that differ only in letter case."""
    attributes = {header_key(name): name for name in STREETSTYLE}
    values = {(a, v.casefold()): v for a, names in STREETSTYLE.items() for v in names}
    pairs = rows.group_by("attribute", "value").len().sort("len", "attribute", "value")
    spelled = []
    for given, value, _ in reversed(pairs.rows()):
        name = attributes.get(header_key(given)) or attributes.setdefault(
            f" {given.casefold()}", given
        )
        spelled.append((given, value, name, values.setdefault((name, value.casefold()), value)))
    if all(pair[:2] == pair[2:] for pair in spelled):
        return rows
    spelling = pl.DataFrame(spelled, ["attribute", "value", "a", "v"], orient="row")
    rows = rows.join(spelling, on=["attribute", "value"], maintain_order="left")
    return rows.with_columns(attribute="a", value="v").drop("a", "v")


def _is_total(sheet: Sheet) -> pl.Series:
    first = sheet.cells.select(pl.coalesce(pl.exclude(LINE))).to_series()
    return first.str.contains(r"(?i)^(grand |sub)?(totals?|sum)\b")


def _need_cells(sheet: Sheet, *names: str) -> None:
    sheet.need(*names)
    for name in names:
        problem = f"{name} is empty. Fill it in on every row."
        sheet.refuse(sheet.cells[name].is_null(), lambda _, problem=problem: problem)  # type: ignore[misc]


def _long(sheet: Sheet) -> pl.DataFrame:
    _need_cells(sheet, *SERIES)
    if not (sheet.has("share") or sheet.has("percent")):
        sheet.need("k", "n", otherwise=", or give `share`")
    n = whole_numbers(sheet, "n")
    column = "share" if sheet.has("share") else "percent"
    given = shares(sheet, column, percent=column == "percent")
    counted = _counted(sheet, "k", n, given.is_null())
    return sheet.cells.select(
        *SERIES, row=pl.int_range(pl.len()), n=n, share=counted.fill_null(given)
    ).filter(pl.col("n").ne_missing(0))


def _counted(sheet: Sheet, column: str, n: pl.Series, needed: pl.Series | bool) -> pl.Series:
    k = whole_numbers(sheet, column)
    sheet.refuse(
        k > n,
        lambda row: (
            f"{column} ({row[column]}) is more than n ({row['n']}). Are the two columns swapped?"
        ),
    )
    sheet.refuse(
        k.is_not_null() & n.is_null() & needed,
        lambda row: f"{column} is {row[column]} but n is empty. Fill in n, or empty both.",
    )
    return k / n


def _wide(sheet: Sheet) -> pl.DataFrame:
    """A column for each trend, headed `value`, `attribute: value` or as Google Trends heads it."""
    headers = [name for name in sheet.columns if name not in COUNTS_COLUMNS]
    headers = [name for name in headers if header_key(name) != "ispartial"]
    if not headers:
        sheet.need("value", otherwise=", or give each trend a column of its own")
    n = whole_numbers(sheet, "n")
    rows = pl.int_range(sheet.cells.height, eager=True)
    stacked = [sheet.cells.select(LINE, share=pl.col(header)) for header in headers]
    stack = replace(sheet, cells=pl.concat(stacked))
    searches = all(_SEARCH_TERM.fullmatch(header) for header in headers)
    are_counts = sheet.has("n") and not stack.cells["share"].str.contains(r"%|^0[.,]").any()
    if are_counts:
        share = pl.concat([_counted(sheet, header, n, True) for header in headers])
    else:
        share = shares(stack, "share", percent=searches)
    if not searches:
        _need_cells(sheet, "city")
    frames = []
    for header in headers:
        city, attribute = pl.col("city"), pl.lit(sheet.text("attribute")).fill_null("trend")
        value = header
        if searches and (term := _SEARCH_TERM.fullmatch(header)):
            value, attribute = term[1], pl.lit("search")
            city = pl.lit("World" if term[2] == "Worldwide" else term[2])
        elif pair := _ATTRIBUTE_AND_VALUE.fullmatch(header):
            value, attribute = pair[2], pl.lit(pair[1])
        series = {"city": city, "attribute": attribute, "value": pl.lit(value)}
        frames.append(sheet.cells.select(**series, row=rows, n=n))
    return pl.concat(frames).with_columns(share=share).filter(pl.col("n").ne_missing(0))


def _weeks(sheet: Sheet, days: pl.Series) -> pl.Series:
    """Each row's Monday. If the dates are Sundays, they start weeks and go to the next Monday."""
    monthly = "is a whole month, but trends are weekly. Give weeks or days."
    sheet.refuse(
        days.is_null() & sheet.cells["week"].str.contains(MONTH),
        lambda row: f"week `{row['week']}` {monthly}",
    )
    sheet.refuse(
        days.is_null(),
        lambda row: f"week `{row['week'] or ''}` is not a date. Write it as 2024-05-27.",
    )
    distinct = days.unique()
    edges = (distinct.dt.day() == 1).all() or (distinct == distinct.dt.month_end()).all()
    if edges and len(distinct) > 1 and (len(distinct) > 2 or distinct.dt.weekday().n_unique() > 1):
        sheet.refuse(
            days.is_not_null(), lambda row: f"week `{row['week']}`, like the rest, {monthly}"
        )
    day = pl.col("day")
    if 4 * (distinct.dt.weekday() == 7).sum() > 3 * len(distinct):
        day = day + pl.duration(days=day.dt.weekday() // 7)
    return days.to_frame("day").select(monday(day)).to_series()


def _without_repeats(cells: pl.DataFrame, source: str) -> pl.DataFrame:
    key = [*SERIES, "day"]
    if cells.select(key).is_unique().all():
        return cells
    cells = cells.unique([*key, "n", "share"], keep="first", maintain_order=True)
    clashes = cells.filter(pl.struct(key).is_duplicated()).sort(*key, LINE)
    if clashes.height:
        first, second = clashes.head(2).rows(named=True)
        problem = (
            f"it gives {first['city']}, {first['attribute']}, {first['value']} on {first['day']} "
            f"other numbers than line {first[LINE]} does. Keep one of the two rows."
        )
        raise InputError(source, problem, second[LINE])
    return cells


def _weekly(cells: pl.DataFrame) -> pl.DataFrame:
    """Days summed into weeks; shares with no denominator are averaged."""
    if cells["day"].n_unique() == cells["week"].n_unique():
        return cells
    n, share = pl.col("n"), pl.col("share")
    counted = ~n.has_nulls()
    k = (share * n).round(6).sum()
    return (
        cells.sort("day")
        .group_by(*SERIES, "week")
        .agg(
            n=pl.when(counted).then(n.sum()),
            share=pl.when(counted).then(k / n.sum()).otherwise(share.mean().round(12)),
        )
    )
