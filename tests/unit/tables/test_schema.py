import polars as pl
import pytest

from geostyle.tables.schema import SHARE, Column, Table

TABLE = Table(
    "t",
    "",
    (Column("id", pl.Int32, ""), Column("share", pl.Float64, "", bounds=SHARE)),
    key=("id",),
)


@pytest.mark.parametrize(
    ("ids", "shares", "fault"),
    [
        ([2, 1, 2], [0.1, 0.2, 0.3], "repeat a key"),
        ([1], [1.5], "`share` leaves"),
        ([1], [float("nan")], "not finite"),
        ([1], [None], "has nulls"),
    ],
)
def test_a_broken_table_says_how(ids, shares, fault):
    assert fault in " ".join(
        TABLE.violations(TABLE.conform(pl.DataFrame({"id": ids, "share": shares})))
    )


def test_conforming_sorts_casts_and_drops_other_columns():
    frame = TABLE.conform(pl.DataFrame({"other": "x", "share": [1, 0], "id": [2, 1]}))
    assert (frame.schema, frame.rows()) == (TABLE.schema, [(1, 0.0), (2, 1.0)])
    assert TABLE.violations(frame) == []
