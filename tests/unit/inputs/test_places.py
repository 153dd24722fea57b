import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from geostyle.core.gazetteer import STREETSTYLE_CITIES, Gazetteer
from geostyle.core.text import slug
from geostyle.settings import PlaceSettings


def place(name, gazetteer=None, regions=False):
    return (gazetteer or Gazetteer()).named([name], regions=regions)[name]


def nearest(latitude, longitude, gazetteer=None):
    places, (index,) = (gazetteer or Gazetteer()).nearest(
        np.array([latitude]), np.array([longitude]), 50
    )
    return places[index].city if index >= 0 else None


@pytest.mark.parametrize(
    ("names", "city"),
    [
        (["São Paulo", "sao paulo", "SAO PAULO", "Sao Paulo, Brazil"], "sao-paulo"),
        (["Kiev", "Kyiv", "Київ"], "kiev"),
        (["New York", "NYC", "new-york-city"], "new-york-city"),
        (["Paris, TX"], "paris-tx"),
    ],
)
def test_spellings_of_one_city_agree(names, city):
    assert {place(name).city for name in names} == {city}


def test_streetstyles_cities_keep_their_spelling_and_their_own_centres():
    for name in STREETSTYLE_CITIES:
        found = place(name, regions=True)
        assert found.city == slug(name) == nearest(found.latitude, found.longitude)
    assert place("Sydney").timezone == "Australia/Sydney"


@pytest.mark.parametrize(
    "name", ["us", "Georgia", "Washington", "Florida", "br", "world", "Nowhereton"]
)
def test_a_region_or_an_unknown_name_is_no_town(name):
    assert (place(name, regions=True).city, place(name, regions=True).latitude) == (
        name.lower(),
        None,
    )


def test_coordinates_go_to_the_major_city_or_to_none():
    assert nearest(40.65, -73.95) == "new-york-city"
    assert nearest(0, -30) is None


def test_a_declared_place_comes_first():
    own = Gazetteer(
        [PlaceSettings(name="Brooklyn", latitude=40.65, longitude=-73.95, aliases=("BK",))]
    )
    assert nearest(40.66, -73.94, own) == place("bk", own).city == "brooklyn"
    assert place("bk", own).timezone == "America/New_York"


@given(st.text() | st.sampled_from(["..", "../../etc", "/", "a" * 999, "_all", "*"]))
def test_no_name_can_reach_outside_the_store(name):
    assert re.fullmatch("[a-z0-9][a-z0-9-]{0,79}", slug(name))
