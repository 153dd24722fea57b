"""The one reader behind every table that users supply, whatever it was saved as."""

import csv
import io
import lzma
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from compression import zstd
from itertools import islice
from pathlib import Path
from typing import IO, Any

import fsspec
import polars as pl

from geostyle.errors import InputError
from geostyle.inputs.parsing.sheet import LINE, Aliases, Sheet, column_names, header_key

MAX_TABLE_BYTES = 4 * 2**30
"""Once unpacked. A table is held in memory about four times over while it is read."""

_TITLE_ROWS = 50
_DELIMITERS = ",;\t|"
_PACKED = {".gz", ".bz2", ".xz", ".zip", ".zst"}
_WORKBOOKS = {".xlsx", ".xlsm", ".xls", ".ods"}
_JSON_LINES = {".jsonl", ".ndjson"}
_PARQUET = {".parquet", ".pq"}
TABLE_SUFFIXES = {".csv", ".tsv", ".tab", ".manifest"} | _WORKBOOKS | _JSON_LINES | _PARQUET
READ_FAULTS = (OSError, EOFError, zipfile.BadZipFile, zlib.error, lzma.LZMAError, zstd.ZstdError)


def table_suffix(path: Path) -> str:
    """The file's suffix, or the one before it if the file is compressed."""
    return (path.with_suffix("") if path.suffix.lower() in _PACKED else path).suffix.lower()


def is_packed(path: Path) -> bool:
    return path.suffix.lower() in _PACKED


def open_unpacked(path: Path) -> IO[bytes]:
    return fsspec.filesystem("file").open(str(path), compression="infer")


def read_sheet(path: Path, source: str, aliases: Aliases) -> Sheet:
    """The table in a file. Its header is the row that names the most of `aliases`' columns."""
    import fastexcel

    try:
        data = _content(path, source)
        if (suffix := table_suffix(path)) in _WORKBOOKS:
            cells = _workbook(data, source, aliases)
        elif suffix in _PARQUET:
            cells = _typed(pl.read_parquet(data), source, aliases)
        elif suffix in _JSON_LINES:
            records = pl.read_ndjson(_text(data).encode(), infer_schema_length=None)
            cells = _typed(records, source, aliases)
        else:
            cells = _delimited(_text(data), source, aliases)
    except (*READ_FAULTS, csv.Error, pl.exceptions.PolarsError, fastexcel.FastExcelError) as error:
        cause = str(error).splitlines()[0]
        raise InputError(source, f"it cannot be read ({cause}). Save it again.") from None
    return _tidied(cells, source)


def frame_sheet(frame: pl.DataFrame, source: str, aliases: Aliases) -> Sheet:
    return _tidied(_typed(frame, source, aliases), source)


def _tidied(cells: pl.DataFrame, source: str) -> Sheet:
    text = pl.exclude(LINE)
    trimmed = text.str.strip_chars()
    cells = cells.with_columns(pl.when(trimmed != "").then(trimmed))
    return Sheet(source, cells.filter(pl.any_horizontal(text.is_not_null())))


def _content(path: Path, source: str) -> bytes:
    if path.suffix.lower() == ".zip":
        with zipfile.ZipFile(path) as archive:
            names = [name for name in archive.namelist() if not name.startswith("__MACOSX")]
        if len(names) != 1:
            raise InputError(source, f"it holds {len(names)} entries, not one table. Unpack it.")
    if path.stat().st_size <= MAX_TABLE_BYTES:
        with open_unpacked(path) as file:
            data = file.read(MAX_TABLE_BYTES + 1 if is_packed(path) else -1)
        if not data:
            raise InputError(source, "it is empty. Delete it, or copy it again.")
        if len(data) <= MAX_TABLE_BYTES:
            return data
    raise InputError(source, f"it holds over {MAX_TABLE_BYTES >> 30} GB. Split it into several.")


def _text(data: bytes) -> str:
    from bs4 import UnicodeDammit

    return UnicodeDammit(data, user_encodings=["utf-8", "windows-1252"]).unicode_markup or ""


def _header_row(rows: Sequence[Sequence[str]], aliases: Aliases) -> tuple[tuple[int, int], int]:
    """How well the best row serves as the header (known columns, then width), and its index."""
    merits = [(len(column_names(row, aliases)), sum(map(bool, row))) for row in rows] or [(0, 0)]
    known = max(merits)[0]
    index = next(i for i, merit in enumerate(merits) if merit[0] == known)
    return merits[index], index


def _named(
    body: pl.DataFrame, headers: Sequence[str], source: str, aliases: Aliases
) -> pl.DataFrame:
    """`body`, whose first column is `LINE`, under known names. Columns with no header go."""
    known = column_names(headers, aliases)
    names = {i: known.get(i, header.strip()) for i, header in enumerate(headers) if header.strip()}
    keys = [header_key(headers[i]) for i in names]
    for i, name in names.items():
        if list(names.values()).count(name) > 1 or (
            i in known and keys.count(header_key(headers[i])) > 1
        ):
            raise InputError(source, f"two columns are headed `{headers[i]}`. Rename one.")
    if not names:
        raise InputError(source, "it has no header row. Name its columns in the first row.")
    return body.select(LINE, *(pl.nth(i + 1).alias(name) for i, name in names.items()))


def _typed(frame: pl.DataFrame, source: str, aliases: Aliases) -> pl.DataFrame:
    columns = [
        pl.col(name).cast(pl.List(pl.String)).list.join(" ")
        if dtype == pl.List(pl.String)
        else pl.col(name).cast(pl.String)
        for name, dtype in frame.schema.items()
        if dtype == pl.List(pl.String) or not (dtype.is_nested() or dtype == pl.Binary)
    ]
    frame = frame.select(columns)
    return _named(frame.with_row_index(LINE, 1), frame.columns, source, aliases)


def _workbook(data: bytes, source: str, aliases: Aliases) -> pl.DataFrame:
    """The sheets that have the best header, one below the other; the rest are notes."""
    import fastexcel

    book = fastexcel.read_excel(data)
    sheets = []
    for name in book.sheet_names:
        grid = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string").to_polars()
        top = [[cell or "" for cell in row] for row in grid.head(_TITLE_ROWS).rows()]
        (known, _), index = _header_row(top, aliases)
        if top:
            sheets.append((known, grid.with_row_index(LINE, 1)[index + 1 :], top[index]))
    if not sheets:
        raise InputError(source, "it is empty. Delete it, or copy it again.")
    best = max(known for known, _, _ in sheets)
    frames = [_named(body, top, source, aliases) for known, body, top in sheets if known == best]
    return pl.concat(frames, how="diagonal")


def _rows(text: str, delimiter: str, strict: bool = False) -> Any:
    return csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, strict=strict)


def _delimited(text: str, source: str, aliases: Aliases) -> pl.DataFrame:
    import pyarrow as pa
    from pyarrow import csv as arrow

    lines = list(islice(io.StringIO(text[: 2**20], newline=""), _TITLE_ROWS))
    tops: dict[str, list[list[str]]] = {
        d: [next(_rows(line, d), []) for line in lines] for d in _DELIMITERS
    }
    delimiter = max(tops, key=lambda d: _header_row(tops[d], aliases)[0])
    _, index = _header_row(tops[delimiter], aliases)
    headers = tops[delimiter][index] if lines else []
    data = pa.py_buffer(text.encode()).slice(len("".join(lines[:index]).encode()))
    names = [str(position) for position in range(max(len(headers), 1))]

    ragged: dict[int, str] = {}

    def set_aside(row: Any) -> str:
        ragged[row.number] = row.text
        return "skip"

    def parsed(use_threads: bool) -> Any:
        ragged.clear()
        return arrow.read_csv(
            pa.BufferReader(data),
            arrow.ReadOptions(column_names=names, use_threads=use_threads, block_size=2**24),
            arrow.ParseOptions(
                delimiter=delimiter,
                newlines_in_values=True,
                ignore_empty_lines=False,
                invalid_row_handler=set_aside,
            ),
            arrow.ConvertOptions(
                column_types=dict.fromkeys(names, pa.large_string()), check_utf8=False
            ),
        )

    try:
        table = parsed(use_threads=True)
        if ragged:  # threads do not number the rows
            table = parsed(use_threads=False)
    except pa.ArrowInvalid as error:
        raise csv.Error(error) from None
    body = pl.DataFrame(table)
    numbers = pl.int_range(1, body.height + len(ragged) + 1, eager=True)
    body = body.insert_column(0, numbers.filter(~numbers.is_in(list(ragged))).alias(LINE))
    line_of = numbers + index
    if text.count("\n") > index + len(numbers):
        line_of = pl.Series(_first_lines(text, index, delimiter, source))
    if ragged:
        padded = []
        for number, row in ragged.items():
            cells: list[str] = next(_rows(row, delimiter), [])
            if any(cell.strip() for cell in cells[len(names) :]):
                problem = (
                    f"it has {len(cells)} cells, but the header has {len(names)}. "
                    f"Put quotes around any text that holds a {delimiter!r}."
                )
                raise InputError(source, problem, line_of[number - 1])
            padded.append([number, *(cells + [""] * len(names))[: len(names)]])
        body = pl.concat([body, pl.DataFrame(padded, body.schema, orient="row")]).sort(LINE)
    body = body.with_columns(line_of.alias(LINE))[1:]
    if headers:  # files that were joined end to end repeat the header
        body = body.filter(pl.any_horizontal(pl.nth(i + 1) != h for i, h in enumerate(headers)))
    return _named(body, headers, source, aliases)


def _first_lines(text: str, skip: int, delimiter: str, source: str) -> Iterator[int]:
    """The line on which each row starts, for a file in which some cells span lines.

    A quote that is never closed looks the same, and would swallow the rows after it.
    """
    lines = islice(io.StringIO(text, newline=""), skip, None)
    rows, line = csv.reader(lines, delimiter=delimiter, strict=True), skip + 1
    try:
        for _ in rows:
            yield line
            line = skip + rows.line_num + 1
    except csv.Error:
        problem = 'a quote (") opens a cell here and does not close it. Close or remove it.'
        raise InputError(source, problem, line) from None
