"""The `metadata.pkl` that GeoStyle's authors released, read without running any code from it."""

import pickle
from collections import Counter
from datetime import date, timedelta
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from geostyle.errors import InputError
from geostyle.inputs.parsing.files import READ_FAULTS, open_unpacked
from geostyle.inputs.parsing.sheet import LINE, Sheet


class _Type:
    """Stands in for `numpy.dtype`, and allows only plain numbers and text."""

    def __init__(self, code: str, *_: object) -> None:
        self.dtype = np.dtype(str(code))
        if self.dtype.kind not in "iufbUS":
            raise pickle.UnpicklingError(f"it holds arrays of {self.dtype}")

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self.dtype = self.dtype.newbyteorder(state[1])


class _Array:
    """Stands in for `numpy.ndarray`, whose own unpickling trusts its input with raw memory."""

    def __init__(self, *_: object) -> None:
        self.values: Any = None

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        shape, kind, fortran, data = state[-4:]
        self.values = _from_buffer(data, kind, shape, "F" if fortran else "C")


def _from_buffer(data: Any, kind: _Type, shape: Any = -1, order: Any = "C") -> Any:
    raw = data.encode("latin-1") if isinstance(data, str) else bytes(memoryview(data))
    return np.frombuffer(raw, kind.dtype).reshape(shape, order=order)


_ALLOWED = {
    ("numpy", "dtype"): _Type,
    ("numpy", "ndarray"): _Array,
    ("numpy.core.multiarray", "_reconstruct"): _Array,
    ("numpy.core.multiarray", "scalar"): lambda kind, data: _from_buffer(data, kind).item(),
    ("numpy.core.numeric", "_frombuffer"): _from_buffer,
    ("_codecs", "encode"): lambda text, _: text.encode("latin-1"),
    ("__builtin__", "bytes"): lambda: b"",
    ("collections", "OrderedDict"): dict,
}


class _PlainData(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        if (key := (module.replace("._core", ".core"), name)) not in _ALLOWED:
            raise pickle.UnpicklingError(f"it would call {module}.{name}, which is not plain data")
        return _ALLOWED[key]


def metadata_sheet(path: Path, source: str) -> Sheet:
    """The people's top classes as weekly counts."""
    try:
        with open_unpacked(path) as file:
            rows = _counts(_PlainData(file, encoding="latin-1").load())
    except (
        *READ_FAULTS,
        pickle.PickleError,
        LookupError,
        TypeError,
        ValueError,
        AttributeError,
    ) as error:
        raise InputError(source, f"it is not GeoStyle's metadata.pkl: {error!s}.") from None
    columns = dict.fromkeys(("city", "week", "attribute", "value", "k", "n"), pl.String)
    return Sheet(source, pl.DataFrame(rows, columns, orient="row").with_row_index(LINE, 1))


def _plain(thing: Any) -> Any:
    return thing.values if isinstance(thing, _Array) else thing


def _counts(metadata: dict[str, Any]) -> list[tuple[str, ...]]:
    attributes = list(zip(_plain(metadata["attributes"]), metadata["categories"], strict=True))
    ks, ns = Counter[tuple[str, ...]](), Counter[tuple[str, ...]]()
    for city, weeks in metadata["classifications"].items():
        for label, people in weeks.items():
            where = (str(metadata["cities"][city]), str(_monday(label)))
            classes = np.asarray(_plain(people), dtype=np.int64).reshape(-1, len(attributes))
            ns[where] += len(classes)
            for (name, values), column in zip(attributes, classes.T, strict=True):
                for index, value in enumerate(_plain(values)):
                    ks[(*where, str(name), str(value))] += int((column == index).sum())
    return [(*key, str(k), str(ns[key[:2]])) for key, k in ks.items()]


def _monday(label: str) -> date:
    """Of ISO week `YYYY_WW`. Week 0, or a week 53 that the year lacks, is its first days."""
    year, week = map(int, label.split("_"))
    if week > date(year, 12, 28).isocalendar().week == 52 and week == 53:
        week = 0
    return date.fromisocalendar(year, 1, 1) + timedelta(weeks=week - 1)
