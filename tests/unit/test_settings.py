import re

import pytest

from geostyle.errors import InputError
from geostyle.settings import Settings, read_settings
from geostyle.settings_docs import settings_template


def read(tmp_path, text):
    (tmp_path / "geostyle.toml").write_text(text, "utf-8")
    return read_settings(tmp_path / "geostyle.toml")


def test_the_template_changes_nothing_and_is_valid_once_uncommented(tmp_path):
    assert read(tmp_path, settings_template()) == Settings()
    uncommented = read(tmp_path, re.sub(r"(?m)^# (?=\[|\w+ = )", "", settings_template()))
    assert uncommented.fit == Settings().fit
    assert uncommented.places[0].name == "Glastonbury"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[fit]\nsolvr = 'batch'", "`fit.solvr` is not a setting"),
        ("[fit]\nsolver = 'magic'", "'batch' or 'scipy'"),
        ("[fit", "not TOML"),
        ("[vision.attributes]\nbag = ['One']", "two or more"),
        ("[[places]]\nname='X'\nlatitude=1\nlongitude=1\ntimezone='Mars'", "not an IANA"),
    ],
)
def test_a_bad_setting_is_named(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, text)
