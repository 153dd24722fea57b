"""The report, walked in a real browser."""

import numpy as np
import polars as pl
import pytest
from PIL import Image

from tests.helpers.browsers import browser_page
from tests.helpers.homes import TestHome, counts

HOSTILE = "=</script><img src=x onerror=alert(1)>"


def walk(home, width):
    """Visits each page and a few of its links. Returns the text of each address."""
    texts, faults = {}, []
    with browser_page(width) as page:
        page.on("console", lambda message: message.type == "error" and faults.append(message.text))
        page.on("pageerror", lambda error: faults.append(error))
        page.on(
            "request", lambda request: request.url.startswith("file:") or faults.append(request.url)
        )
        page.goto(home.report.as_uri())
        page.wait_for_selector("main h1")
        waiting = [(link.get_attribute("href"), True) for link in page.locator("nav a").all()]
        for address, follow in waiting:
            page.evaluate("hash => { location.hash = hash }", address)
            page.wait_for_selector(f'main[data-shown="{address}"]')
            texts[address] = page.inner_text("main")
            assert page.evaluate("document.documentElement.scrollWidth") <= width, address
            assert "NaN" not in page.inner_html("main"), address
            assert "undefined" not in texts[address], address
            links = page.eval_on_selector_all(
                "main a", "all => all.map(a => a.getAttribute('href'))"
            )
            waiting += [(link, False) for link in links[:: len(links) // 12 + 1] * follow]
    assert faults == []
    return texts


@pytest.mark.slow
@pytest.mark.parametrize("width", [1280, 390])
def test_the_demo_report_shows_its_planted_events(demo_home, width):
    texts = walk(demo_home, width)
    assert "Bangkok" in texts["#events"]
    assert "sunparade" in texts["#events"]
    assert "Paris" in texts["#week"]
    assert "Multimodal topics" in texts["#catalogs"]


@pytest.mark.slow
def test_real_data_makes_a_sound_report(home, real_data):
    for name, target in [("counts/a.csv", "geostyle/counts.csv"), ("catalogs/ikea", "ikea")]:
        (home.inputs / name).symlink_to(real_data / target)
    home.refresh()
    assert home.frame("SELECT count(DISTINCT city), count(*) FROM fits").row(0) == (44, 2024)
    before = home.materializations("trends", "fits", "events")
    (home.inputs / "photos/barcelona.csv").symlink_to(real_data / "clothing/barcelona.csv")
    home.refresh()
    assert {city for _, city in home.materializations("trends", "fits", "events") - before} == {
        "barcelona"
    }
    top = home.frame("SELECT DISTINCT ON (city) * FROM events ORDER BY rank")
    assert top.select("event", "value").row(0) == ("bangkok-2015-11-30", "Yellow")
    (own,) = top.filter(city="barcelona").to_dicts()
    assert (own["event"], own["value"], own["keywords"][0]) == (
        "barcelona-2013-09-09",
        "Yellow",
        "viacatalana",
    )
    auc = dict(home.frame("SELECT model, auc FROM topic_evaluation").rows())
    assert auc["multimodal"] > max(auc["text"], auc["image"], 0.64)
    assert "Plain suit" in walk(home, 1280)["#styles"]


@pytest.mark.slow
def test_users_text_stays_text_in_the_page_and_its_csv(home):
    walk_empty = TestHome(home.root.parent / "empty")
    walk_empty.refresh()
    assert "No trends yet" in walk(walk_empty, 1280)["#week"]
    home.write(
        "counts/a.csv",
        counts(HOSTILE, attributes=["wearing_hat"])
        .filter(value="Yes")
        .with_columns(value=pl.lit(HOSTILE)),
    )
    home.refresh()
    assert HOSTILE in walk(home, 1280)["#trends"]
    with browser_page() as page:
        page.goto(home.report.as_uri() + "#trends")
        with page.expect_download() as download:
            page.click("text=Download CSV")
        rows = pl.read_csv(download.value.path())
    assert (rows.height, rows["value"][0]) == (30 + 26, f"'{HOSTILE}")


def test_the_report_hides_users_and_heads_and_can_drop_photos(photo_home):
    home = photo_home
    manifest = home.photos(people=3)
    manifest.write_text(manifest.read_text().replace(",u", ",secret-user-"))

    def pictures(setting):
        home.configure(f'[vision]\nphrases = ["a top"]\n[report]\nphotos = "{setting}"')
        home.refresh()
        return [Image.open(path).copy() for path in home.report.parent.glob("pictures/*")]

    def sharpest_edge_in_heads(images):
        return max(abs(np.diff(np.array(image.convert("L"), int)[:55])).max() for image in images)

    assert sharpest_edge_in_heads(pictures("plain")) > 80
    assert sharpest_edge_in_heads(pictures("blurred")) < 20
    text = "".join(path.read_text() for path in home.report.parent.rglob("*.js"))
    assert "secret-user" not in text
    assert "lisbon/000" not in text
    assert pictures("none") == []
