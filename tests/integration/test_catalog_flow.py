import polars as pl
import pytest

from geostyle.demo.catalog import write_catalog

DESCRIBED = "images described"


def test_a_catalog_is_modelled_folded_in_and_refitted_under_the_same_ids(home):
    folder = home.inputs / "catalogs/My Shop"
    write_catalog(folder, 130)
    everything = pl.read_csv(folder / "products.csv", infer_schema=False)
    partial = "text-only,,Striped dress,red,\npicture-only,images/0000.png,,,\n"
    partial += "lost,gone.png,Plain dress,red,\n"
    (folder / "products.csv").write_text(everything[:120].write_csv() + partial)
    home.configure("[catalog]\ntopics = 8")
    home.refresh()
    sums = home.column("SELECT sum(weight) FROM item_topics GROUP BY model, item")
    assert len(sums) == 3 * 123
    assert max(abs(total - 1) for total in sums) < 1e-5
    assert home.column("SELECT item FROM rejected") == ["gone.png"]
    assert home.column("SELECT auc FROM topic_evaluation WHERE model = 'multimodal'")[0] > 0.8
    assert home.column("SELECT count(coherence) FROM topics") == [24]
    assert (
        "striped"
        in home.column("SELECT arg_max(name, change) FROM topics WHERE model = 'multimodal'")[0]
    )
    assert "Striped" in home.command("similar", "text-only").stdout

    old = "FROM item_topics WHERE item < '0100' ORDER BY ALL"
    before = home.frame(old)
    (folder / "products.csv").write_text(everything.write_csv() + partial)
    home.refresh()
    assert home.facts("visual_words", "my-shop")[DESCRIBED] == 10
    assert (home.frame(old)["weight"] - before["weight"]).abs().max() < 1e-5

    main = """SELECT arg_max(topic, weight) FROM item_topics WHERE model = 'multimodal'
              GROUP BY item ORDER BY item"""
    earlier, runs = home.frame(main).to_series(), home.materializations("visual_words")
    home.configure("[catalog]\ntopics = 8\nactive = 0.45\nseed = 1")
    home.refresh()
    assert home.facts("topics", "my-shop")["models"] == "fitted"
    assert home.materializations("visual_words") == runs
    assert (home.frame(main).to_series() == earlier).mean() > 0.4  # by chance it would be an eighth

    (folder / "products.csv").unlink()
    assert "would lose" in home.refresh(failing=True).failures[0]
    home.refresh(allow_removals=True)
    assert home.frame("FROM item_topics").is_empty()


def test_a_catalog_of_text_alone_gets_topics(home):
    home.write("catalogs/a/products.csv", "sku,name\n1,oak table\n2,oak chair\n3,red lamp\n")
    home.refresh()
    assert home.column("SELECT DISTINCT model FROM item_topics ORDER BY 1") == [
        "multimodal",
        "text",
    ]


@pytest.mark.slow
def test_rising_phrases_are_matched_to_a_clothing_catalog_only(photo_home):
    home = photo_home
    home.photos(weeks=6, people=4, crowd_weeks=[3, 4, 5])
    write_catalog(home.inputs / "catalogs/shop", 40)
    home.configure('[vision]\nphrases = ["a yellow top"]')
    home.refresh()
    assert home.frame("FROM product_matches").is_empty()
    home.configure('[vision]\nphrases = ["a yellow top"]\n[catalog]\nclothing = ["shop"]')
    home.refresh()
    best = home.column(
        "SELECT text FROM product_matches JOIN products USING (item) WHERE rank <= 3"
    )
    assert [text.split()[-1] for text in best] == ["yellow"] * 3
