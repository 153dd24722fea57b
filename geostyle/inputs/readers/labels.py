"""Labels: photos whose attributes are known, to train and calibrate the attribute model."""

import polars as pl

from geostyle.core.attributes import Vocabulary
from geostyle.errors import InputError
from geostyle.inputs.parsing.numbers import without_blanks
from geostyle.inputs.parsing.sheet import LINE, Aliases, Sheet, header_key
from geostyle.inputs.reading import (
    BOX_ALIASES,
    IMAGE_ALIASES,
    Reading,
    boxes,
    image_files,
    image_paths,
    split_rejected,
)
from geostyle.tables.inputs import LABEL_ROWS

_ANSWERS = {"yes": ("true", "y", "1", "10"), "no": ("false", "n", "0", "00")}  # as header keys


def label_columns(vocabulary: Vocabulary) -> Aliases:
    return {"image": IMAGE_ALIASES, **BOX_ALIASES, **dict.fromkeys(vocabulary, ())}


def read_labels(sheet: Sheet, folder: str, vocabulary: Vocabulary) -> Reading:
    """A row for each label given. An empty cell is no label; an unknown value is refused."""
    sheet.need("image")
    attributes = [name for name in vocabulary if sheet.has(name)]
    if not attributes:
        problem = f"no column is an attribute. Head one with any of: {', '.join(vocabulary)}."
        raise InputError(sheet.source, problem)
    frame = boxes(sheet).with_columns(
        *(_values(sheet, name, vocabulary[name]) for name in attributes),
        sheet.cells[LINE],
        sheet.cells["image"],
        source=pl.lit(sheet.source),
        path=image_paths(image_files(sheet), folder),
    )
    nameless = pl.when(pl.col("image").is_null()).then(pl.lit("the row names no image"))
    frame = frame.with_columns(reason=nameless.otherwise("box_fault"))
    frame, rejected = split_rejected(frame, pl.coalesce("image", pl.format("line {}", LINE)))
    index = [column.name for column in LABEL_ROWS.columns[:-2]]
    rows = frame.unpivot(attributes, index=index, variable_name="attribute").drop_nulls("value")
    return Reading("labels", LABEL_ROWS.conform(rows), rejected)


def _values(sheet: Sheet, attribute: str, values: tuple[str, ...]) -> pl.Series:
    known = {alias: v for v in values for alias in _ANSWERS.get(header_key(v), ())}
    known |= {header_key(value): value for value in values}
    text = sheet.cells[attribute]
    spelled = {cell: known.get(header_key(cell)) for cell in text.drop_nulls().unique()}
    labels = text.replace_strict(spelled, default=None, return_dtype=pl.String)
    sheet.refuse(
        labels.is_null() & without_blanks(text).is_not_null(),
        lambda row: (
            f"{attribute} is `{row[attribute]}`, which is none of: {', '.join(values)}. "
            "Mend it, or declare the value under [vision.attributes] in geostyle.toml."
        ),
    )
    return labels
