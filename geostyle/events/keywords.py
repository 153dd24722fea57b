"""Why an event happened: the caption terms that set its photos apart (GeoStyle §3.3)."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from geostyle.core.text import words

_UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]"
_LONGEST_PIECE = 10
_CANDIDATES = 400
_SAMPLE = 20_000
_STANDS_OUT = 6.0  # half the G statistic: p is below 0.001


@dataclass(frozen=True)
class Keyword:
    term: str
    score: float
    stands_out: bool


def keywords(during: pl.DataFrame, otherwise: pl.DataFrame, user_cap: int) -> list[Keyword]:
    """Terms by TF-IDF, best first. Both frames have a row a photo, with `caption` and `user`.

    A photo counts once for a term, and a user at most `user_cap` times. The inverse document
    frequency is taken against the other weeks, less that of the event's own photos, so that a
    word which is always common scores nothing. A term needs two users where users are known.
    """
    during, otherwise = _sample(during), _sample(otherwise)
    if during.is_empty():
        return []
    weighted = _weighted(during, user_cap)
    terms = (
        _terms(weighted)
        .group_by("term")
        .agg(tf=pl.col("weight").sum().round(6), users=pl.col("author").n_unique())
        .filter(pl.col("users") >= 2)
        .sort("tf", "term", descending=[True, False])
        .head(_CANDIDATES)
    )
    if terms.is_empty():
        return []
    rest = _weighted(otherwise, user_cap)
    whole = pl.when(pl.col("term").str.contains(_UNSPACED)).then("term")
    terms = terms.with_columns(pattern=whole.otherwise(" " + pl.col("term") + " "))
    found = pl.col("words").str.extract_many(terms["pattern"].to_list(), overlapping=True)
    elsewhere = (
        rest.select("weight", pattern=found.list.unique())
        .explode("pattern")
        .group_by("pattern")
        .agg(df=pl.col("weight").sum().round(6))
    )
    terms = terms.join(elsewhere, on="pattern", how="left", maintain_order="left").fill_null(0)
    tf, df = terms["tf"].to_numpy(), terms["df"].to_numpy()
    inside, outside = float(weighted["weight"].sum()), float(rest["weight"].sum())
    usual = (df + 0.5) / (outside + 1) if outside else np.full(len(tf), 0.5 / inside)
    score = tf * np.log(tf / inside / usual)
    pooled = (tf + df) / (inside + outside)
    surprise = tf * np.log(tf / inside / pooled) - tf + inside * pooled
    ranked = sorted(
        (
            Keyword(term, float(value), bool(odd > _STANDS_OUT))
            for term, value, odd in zip(terms["term"], score, surprise, strict=True)
            if value > 0
        ),
        key=lambda keyword: (-round(keyword.score, 6), -len(keyword.term), keyword.term),
    )
    return _without_fragments(
        ranked, set(terms.filter(pl.col("pattern") == pl.col("term"))["term"])
    )


def _sample(photos: pl.DataFrame) -> pl.DataFrame:
    photos = photos.drop_nulls("caption")
    return photos.gather_every(photos.height // _SAMPLE + 1)


def _weighted(photos: pl.DataFrame, user_cap: int) -> pl.DataFrame:
    photo = pl.int_range(pl.len())
    known = pl.col("user").is_not_null() & (user_cap > 0)
    return photos.select(
        photo=photo,
        words=words(pl.col("caption")),
        author=pl.when(known).then("@" + pl.col("user").cast(pl.String)).otherwise(photo.cast(str)),
        weight=pl.when(known).then((user_cap / pl.len().over("user")).clip(0, 1)).otherwise(1.0),
    )


def _terms(photos: pl.DataFrame) -> pl.DataFrame:
    """A row for each photo and term. In scripts that have no spaces, any short run is a term."""
    term = pl.col("term")
    terms = photos.select(pl.exclude("words"), term=pl.col("words").str.split(" ")).explode("term")
    terms = terms.filter((term.str.len_chars() > 1) & term.str.contains(r"\p{L}"))
    unspaced = term.str.contains(_UNSPACED)
    runs = terms.filter(unspaced).with_columns(
        start=pl.int_ranges(term.str.len_chars().clip(0, 99))
    )
    runs = runs.explode("start")
    pieces = [
        runs.with_columns(term.str.slice("start", length)).drop("start")
        for length in range(2, _LONGEST_PIECE + 1)
    ]
    sound = (term.str.len_chars() > 1) & ~term.str.contains(r"^\p{M}")
    return pl.concat([terms.filter(~unspaced), *pieces]).filter(sound).unique(["photo", "term"])


def _without_fragments(ranked: list[Keyword], runs: set[str]) -> list[Keyword]:
    """Drops each run of unspaced script that overlaps a better one."""
    kept: list[Keyword] = []
    covered: set[str] = set()
    for keyword in ranked:
        term = keyword.term
        pairs = {term[i : i + 2] for i in range(len(term) - 1)} if term in runs else set()
        if not pairs & covered:
            kept.append(keyword)
            covered |= pairs
    return kept
