import sys

import numpy as np
import polars as pl
import pytest
import timm
import torch
from scipy.sparse import csr_array
from sklearn.metrics import adjusted_rand_score

from geostyle.catalog import polylda
from geostyle.catalog.documents import Thresholds, text_words
from geostyle.catalog.similarity import similar_items, top_and_bottom
from geostyle.catalog.topics import fit_model
from geostyle.errors import MissingExtraError
from geostyle.settings import CatalogSettings
from geostyle.vision.devices import Hardware
from geostyle.vision.models.activations import Activations
from resources.inference.model_registry import download


def planted(items=600, topics=6):
    rng = np.random.default_rng(0)
    truth = rng.integers(topics, size=items)
    chances = {
        "image": rng.beta(0.3, 1.5, (topics, 300)),
        "text": 0.5 * (rng.random((topics, 900)) < 0.012),
    }
    return truth, {
        k: csr_array(rng.random((items, p.shape[1])) < p[truth], dtype=np.float32)
        for k, p in chances.items()
    }


def purity(truth, weights):
    found = weights.argmax(axis=1)
    return sum(np.bincount(truth[found == topic]).max() for topic in set(found)) / len(truth)


@pytest.mark.parametrize("batch", [4096, 128], ids=["one batch", "mini-batches"])
def test_planted_topics_are_recovered_in_two_languages_and_a_seed_repeats(monkeypatch, batch):
    monkeypatch.setattr(polylda, "_BATCH", batch)
    truth, corpus = planted()
    first, again = (fit_model("multimodal", corpus, CatalogSettings(topics=6)) for _ in range(2))
    assert adjusted_rand_score(truth, first.weights(corpus).argmax(axis=1)) > 0.95
    np.testing.assert_array_equal(first.weights(corpus), again.weights(corpus))
    text_alone = corpus | {"image": 0 * corpus["image"]}
    assert purity(truth, first.weights(text_alone)) > 0.9


def test_gensim_engine_without_gensim_names_the_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "gensim.matutils", None)
    with pytest.raises(MissingExtraError, match="make install EXTRAS=gensim"):
        fit_model("image", planted(30)[1], CatalogSettings(engine="gensim"))


@pytest.mark.parametrize("engine", ["torch", "gensim"])
def test_either_engine_fits_one_language(engine):
    truth, corpus = planted(300)
    assert (
        purity(
            truth,
            fit_model("image", corpus, CatalogSettings(topics=12, engine=engine)).weights(corpus),
        )
        > 0.9
    )


@torch.inference_mode()
def test_activations_are_the_convolutions_outputs_before_the_relu():
    folder = download("timm/resnet18.a1_in1k")
    network, seen = timm.create_model(f"local-dir:{folder}", pretrained=True).eval(), []
    network.layer2[1].conv1.register_forward_hook(
        lambda _, __, out: seen.append(out[0].abs().flatten(1))
    )
    pixels = torch.randint(
        0, 256, (1, 224, 224, 3), dtype=torch.uint8, generator=torch.Generator().manual_seed(0)
    )
    mean, spread = (torch.tensor(network.pretrained_cfg[key]) for key in ("mean", "std"))
    network(((pixels / 255 - mean) / spread).permute(0, 3, 1, 2))
    ranked = seen[0].sort(descending=True).values
    expected = torch.cat([torch.tensor([1, 128]), ranked[:, 0], ranked[:, 39]])  # 40 of 28 × 28
    torch.testing.assert_close(
        Activations(folder, Hardware("cpu", "float32"), [8])(pixels)[0],
        expected,
        atol=1e-3,
        rtol=1e-3,
    )


def test_the_second_threshold_applies_to_dense_layers_only():
    dense, sparse = (
        [9, 9, 9, 9, 9, 0, 0, 0],
        [9, 0, 0, 0, 0, 0, 0, 0],
    )  # four peaks, then four spreads
    sample = np.array([[2, 4, 4, *dense, *sparse]], float)
    thresholds = Thresholds.of(sample, CatalogSettings(t1=1))
    assert thresholds.active(sample).astype(int).tolist() == [[1, 0, 0, 0, 1, 0, 0, 0]]
    assert (
        Thresholds.of(sample, CatalogSettings(t1=1, second_threshold=False)).active(sample).sum()
        == 5
    )


def test_text_loses_stop_words_and_numbers():
    assert text_words(pl.Series(["The OAK table with 4 oak legs", None])).to_list() == [
        ["legs", "oak", "table"],
        [],
    ]


def test_similar_items_are_the_nearest_others():
    weights = np.random.default_rng(0).dirichlet(np.ones(5), 40)
    unit = weights / np.linalg.norm(weights, axis=1, keepdims=True)
    found = similar_items(weights, pl.Series(np.arange(40).astype(str))).filter(item="0")
    assert found["similar_item"].cast(int).to_list() == np.argsort(-unit @ unit[0])[1:11].tolist()


def test_scores_give_the_highest_pairs_and_the_lowest_above_zero():
    pairs = pl.DataFrame({"item_a": list("abcde"), "item_b": "x", "score": [0.0, 1, 2, 30, 40]})
    assert top_and_bottom(pairs).select("item_a", "top").rows() == [
        ("b", False),
        ("c", False),
        ("d", True),
        ("e", True),
    ]
