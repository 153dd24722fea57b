from datetime import date

import polars as pl
import pytest

from geostyle.events.keywords import keywords

USUAL = pl.DataFrame(
    {"caption": ["love my street style", "今日は天気がいい", None] * 50, "user": None}
)


def terms(captions, users=None):
    during = pl.DataFrame(
        {"caption": captions, "user": users or [str(i) for i in range(len(captions))]}
    )
    return [keyword.term for keyword in keywords(during, USUAL, 3)]


@pytest.mark.parametrize(
    ("caption", "term"),
    [
        ("love my #ViaCatalana!", "viacatalana"),
        ("Вишиванка style", "вишиванка"),
        ("होली love", "होली"),
        ("#วันพ่อ", "วันพ่อ"),
    ],
)
def test_the_telling_term_comes_first_in_any_language(caption, term):
    assert terms([caption] * 9)[0] == term


def test_a_word_is_found_inside_unspaced_text():
    assert terms(["今日は花火大会です", "花火大会に行く", "楽しい花火大会"] * 3)[0] == "花火大会"


def test_a_photo_counts_once_for_a_term():
    assert terms(["echo " * 50] * 2 + ["parade"] * 4) == ["parade", "echo"]


def test_one_user_cannot_make_a_keyword_and_names_and_links_are_no_terms():
    captions = ["buynow"] * 300 + ["parade @someone https://example.org/x"] * 4
    assert terms(captions, ["spam"] * 300 + list("abcd")) == ["parade"]


def test_the_flood_explains_dresden(real_data):
    photos = pl.read_csv(real_data / "captions/dresden.csv", try_parse_dates=True)
    during = pl.col("taken_at").dt.truncate("1w") == date(2013, 6, 3)
    assert "hochwasser" in [
        k.term for k in keywords(photos.filter(during), photos.filter(~during), 3)[:3]
    ]
