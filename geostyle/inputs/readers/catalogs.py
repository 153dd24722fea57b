"""A catalog's products, and the pairs of them that its topics are scored on."""

import polars as pl

from geostyle.inputs.parsing.dates import moments
from geostyle.inputs.parsing.numbers import decimals, numbers, without_blanks
from geostyle.inputs.parsing.sheet import LINE, Sheet
from geostyle.inputs.reading import IMAGE_ALIASES, URL, Reading, image_paths, split_rejected
from geostyle.settings import InputSettings
from geostyle.tables.catalog import PAIR_ROWS, PRODUCT_ROWS

PRODUCT_COLUMNS = {
    "item": ("item_id", "sku", "product_id", "id", "article"),
    "image": IMAGE_ALIASES,
    "title": ("name", "product_name", "product"),
    "date": ("added", "date_added", "added_at", "listed", "released", "launched", "created_at"),
    "sales": ("units_sold", "units", "sold", "quantity", "revenue"),
}
PAIR_COLUMNS = {
    "item_a": ("item_1", "a", "sku_a", "id_a"),
    "item_b": ("item_2", "b", "sku_b", "id_b"),
    "similar": ("label", "match"),
    "score": ("co_clicks", "clicks", "similarity", "count"),
}

_ANSWERS = {"true": "1", "yes": "1", "false": "0", "no": "0"}


def read_products(sheet: Sheet, catalog: str, folder: str, settings: InputSettings) -> Reading:
    """A row for each image of each item. Its text is every column that is not numbers or links."""
    sheet.need("item")
    others = [sheet.cells[name] for name in sheet.columns if name not in PRODUCT_COLUMNS]
    worded = [
        sheet.text("title"),
        *(cells for cells in map(without_blanks, others) if _is_text(cells)),
    ]
    if len(worded) == 1 and not sheet.has("title"):
        sheet.need("image", otherwise=", or a column of text")
    text = pl.DataFrame(worded).select(pl.concat_str(pl.all(), separator=" ", ignore_nulls=True))
    image = without_blanks(sheet.text("image"))
    named = pl.col("item").str.contains(r"\w").fill_null(False)
    frame = sheet.cells.select(
        LINE,
        "item",
        image=image,
        path=image_paths(image, folder),
        title=sheet.text("title"),
        text=text.to_series(),
        date=moments(sheet, "date", settings.date_order)["clock"],
        sales=numbers(
            sheet, "sales", sheet.text("sales").str.replace_all(r"\p{Sc}|,(\d{3})", "$1")
        ),
        catalog=pl.lit(catalog),
        source=pl.lit(sheet.source),
        reason=pl.when(~named).then(pl.lit("the row names no item")),
    )
    rows, rejected = split_rejected(frame, pl.format("line {}", LINE))
    return Reading("products", PRODUCT_ROWS.conform(rows), rejected)


def _is_text(cells: pl.Series) -> bool:
    given = cells.drop_nulls()
    return 2 * (decimals(given).is_null() & ~given.str.contains(URL)).sum() > len(given)


def read_pairs(sheet: Sheet, catalog: str) -> Reading:
    """`similar` is a score of 1 or 0."""
    sheet.need("item_a", "item_b")
    column = "score" if sheet.has("score") and not sheet.has("similar") else "similar"
    sheet.need(column, otherwise=", or give `score`")
    score = numbers(sheet, column, sheet.cells[column].str.to_lowercase().replace(_ANSWERS))
    if column == "similar":
        problem = "but it must be 1 or 0. For other numbers, head the column `score`."
        sheet.refuse(~score.is_in([0.0, 1.0]), lambda row: f"similar is `{row[column]}`, {problem}")
    frame = sheet.cells.with_columns(
        score=score, catalog=pl.lit(catalog), source=pl.lit(sheet.source)
    )
    partial = pl.any_horizontal(pl.col("item_a", "item_b", "score").is_null())
    frame = frame.with_columns(
        reason=pl.when(partial).then(pl.lit("the pair lacks an item or a score"))
    )
    rows, rejected = split_rejected(frame, pl.format("line {}", LINE))
    return Reading("pairs", PAIR_ROWS.conform(rows), rejected)
