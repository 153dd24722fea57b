"""Normalizing users' text into words and slugs."""

import re

import polars as pl
from text_unidecode import unidecode

from geostyle.core.hashing import digest

_NOT_WORDS = r"https?://\S+|www\.\S+|<[^<>]*>|&\w+;|\S*@[\w.]+"  # links, markup, users' names


def words(caption: pl.Expr) -> pl.Expr:
    """The caption in lower case, with a space on both sides of every word and hashtag."""
    text = caption.str.normalize("NFKC").str.to_lowercase().str.replace_all(_NOT_WORDS, " ")
    return " " + text.str.replace_all(r"[^\p{L}\p{M}\p{N}]+|[\ufe0f\u20e3]", " ") + " "


def slug(name: str) -> str:
    """The name in lower-case ASCII with hyphens. It is never empty, and safe as a file name."""
    words = re.findall("[a-z0-9]+", re.sub("['’]", "", unidecode(name).lower()))
    text = "-".join(words)
    return text if 0 < len(text) <= 80 else f"{text[:60] or 'place'}-{digest(name)[:8]}"
