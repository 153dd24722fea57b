import re
from importlib import import_module
from pathlib import Path

import pytest

from docs.generate import PAGES

DOCS = Path(__file__).parents[2] / "docs"


@pytest.mark.parametrize("name", PAGES)
def test_generated_pages_are_current(name):
    assert (DOCS / name).read_text("utf-8") == PAGES[name](), "run `make docs`"


def test_every_function_that_the_methods_name_exists():
    names = re.findall(r"`(\w+\.\w+)\.(\w+)`", (DOCS / "methods.md").read_text("utf-8"))
    assert len(names) > 20
    assert [n for n in names if not hasattr(import_module(f"geostyle.{n[0]}"), n[1])] == []
