"""Topics of the IKEA catalog, beside MALLET, tomotopy and a plain pass through the ResNet.

The defaults were tuned on the even rows of pairs.csv; AUCs here are on the odd rows.
"""

import os
import resource
import shutil
import subprocess
import tempfile
from functools import partial
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import polars as pl
import timm
import torch
from PIL import Image
from scipy.sparse import csr_array, vstack

from benchmarks import clothing
from benchmarks.harness import data, show, timed
from geostyle.catalog.documents import Thresholds, text_matrix, text_vocabulary, text_words
from geostyle.catalog.similarity import evaluation, pair_distances
from geostyle.catalog.summaries import coherence
from geostyle.catalog.topics import fit_model
from geostyle.settings import CatalogSettings
from geostyle.vision.devices import list_hardware
from geostyle.vision.images import WHOLE_IMAGE, ImageJob
from geostyle.vision.runner import Runner
from geostyle.vision.tasks import ModelSpec, PipelineSpec, VisualWords
from resources.inference.model_registry import download
from resources.inference.model_runner import whole_images

DEFAULTS = CatalogSettings()


def plain_pass(paths):
    network = timm.create_model(DEFAULTS.model.removeprefix("timm/"), pretrained=True).eval()
    transform = timm.data.create_transform(**timm.data.resolve_data_config(model=network))
    named = network.named_modules()
    layers = [m for name, m in named if isinstance(m, torch.nn.Conv2d) and "downsample" not in name]
    peaks = []
    for layer in DEFAULTS.layers:
        layers[layer - 1].register_forward_hook(
            lambda _, __, out: peaks.append(out.abs().amax((2, 3)))
        )

    @torch.inference_mode()
    def run():
        for start in range(0, len(paths), 16):
            network(
                torch.stack(
                    [transform(Image.open(p).convert("RGB")) for p in paths[start : start + 16]]
                )
            )

    return len(paths) / timed(run)[1]


def extraction(paths):
    spec = PipelineSpec(ModelSpec(VisualWords(DEFAULTS.layers), download(DEFAULTS.model)))
    work = partial(Runner(list_hardware()).run, spec, job_count=len(paths))
    jobs = [ImageJob(path, {i: WHOLE_IMAGE}) for i, path in enumerate(paths)]
    list(work(jobs[:8]))
    ours, plain = len(jobs) / timed(lambda: list(work(jobs)))[1], plain_pass(paths[:96])
    show(
        "Visual words, images a second",
        [{"GeoStyle": ours, "plain float32": plain, "ratio": ours / plain}],
    )


def documents(words):
    return [[f"w{w}" for w in row] for row in np.split(words.indices, words.indptr[1:-1])]


def mallet(corpus):
    command = os.environ.get("MALLET") or shutil.which("mallet")
    with tempfile.TemporaryDirectory() as folder:

        def run(*arguments):
            subprocess.run([command, *arguments], cwd=folder, check=True, capture_output=True)

        for language, words in corpus.items():
            lines = (f"{i} x {' '.join(row)}\n" for i, row in enumerate(documents(words)))
            Path(folder, f"{language}.txt").write_text("".join(lines))
            run(
                "import-file",
                "--input",
                f"{language}.txt",
                "--output",
                language,
                "--keep-sequence",
                "--token-regex",
                r"\S+",
            )
        options = ["--num-topics", "50", "--num-iterations", "1000", "--output-doc-topics", "out"]
        seconds = timed(
            run,
            "run",
            "cc.mallet.topics.PolylingualTopicModel",
            "--language-inputs",
            *corpus,
            *options,
        )[1]
        weights = np.full((words.shape[0], 50), 1e-9)
        for row, line in enumerate(Path(folder, "out").read_text().splitlines()[1:]):
            cells = line.split()[1:]
            weights[row, np.array(cells[::2], int)] += np.array(cells[1::2], float)
    return weights, None, seconds


def tomotopy_lda(words):
    import tomotopy

    model, docs = tomotopy.LDAModel(k=50, seed=0), documents(words)
    for doc in docs:
        model.add_doc(doc or ["w0"])
    seconds = timed(model.train, 1000)[1]
    top = np.array([[int(word[1:]) for word, _ in model.get_topic_words(k, 10)] for k in range(50)])
    return np.array([doc.get_topic_dist() for doc in model.docs]), top, seconds


def ours(name, corpus, settings=DEFAULTS):
    def fit():
        model = fit_model(name, corpus, settings)
        return model, model.weights(corpus)

    (model, weights), seconds = timed(fit)
    top = np.argsort(-model.topics["image"], axis=0)[:10].T if name != "text" else None
    return weights, top, seconds


def large_fit(items):
    rng = np.random.default_rng(0)
    styles = {"image": rng.beta(0.3, 1.6, (50, 1216)), "text": rng.beta(0.002, 1, (50, 2500))}
    chunks = np.array_split(rng.integers(50, size=items), items // 2000)
    corpus = {
        language: vstack(
            [csr_array(rng.random((len(c), p.shape[1])) < p[c], dtype=np.float32) for c in chunks]
        )
        for language, p in styles.items()
    }
    seconds = ours("multimodal", corpus)[2]
    return {
        "items": items,
        "seconds": seconds,
        "peak GB": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20,
    }


def main():
    folder, models = data("ikea"), clothing.models()
    products = pl.read_csv(folder / "products.csv", infer_schema=False).with_row_index("content")
    products = products.with_columns(
        pl.col("content").cast(int), path=f"{folder}/" + pl.col("image")
    )
    extraction([folder / image for image in products["image"][:500]])
    models.run(models.activations, whole_images(products))
    activations = models.activations.cache.vectors(products["content"].to_numpy())
    words = text_words(products["title"] + " " + products["color"].fill_null(""))
    pairs = pl.read_csv(folder / "pairs.csv", infer_schema=False)[1::2]
    pairs = pairs.with_columns(score=pl.col("similar").cast(float))

    def corpus_of(settings=DEFAULTS, channels=slice(None)):
        image = csr_array(
            Thresholds.of(activations, settings).active(activations)[:, channels], dtype=np.float32
        )
        return {"image": image, "text": text_matrix(words, text_vocabulary(words))}

    def row(label, corpus, weights, top, seconds):
        scores = evaluation(pair_distances(pairs, weights, products["item"]))
        npmi = None if top is None else np.nanmean(coherence(top, corpus["image"]))
        return {
            "model": label,
            "seconds": seconds,
            "AUC": scores["auc"],
            "distance ratio": scores["distance_ratio"],
            "NPMI": npmi,
        }

    corpus = corpus_of()
    ours("text", corpus)  # torch's first call is not timed
    rows = [
        row(f"GeoStyle {name}", corpus, *ours(name, corpus))
        for name in ("multimodal", "text", "image")
    ]
    rows.append(row("tomotopy LDA, images", corpus, *tomotopy_lda(corpus["image"])))
    if os.environ.get("MALLET") or shutil.which("mallet"):
        rows.append(row("MALLET PolyLDA", corpus, *mallet(corpus)))
    show("50 topics (MALLET runs if it is on the PATH, or MALLET names it)", rows)

    ablations = {
        f"layer {n} alone": corpus_of(channels=slice(a, b))
        for n, a, b in ((8, 0, 64), (18, 64, 192), (31, 192, None))
    }
    ablations["no second threshold"] = corpus_of(CatalogSettings(second_threshold=False))
    rows = [
        row(f"{name}, {label}", each, *ours(name, each))
        for label, each in ablations.items()
        for name in ("image", "multimodal")
    ]
    rows.append(
        row(
            "multimodal, unweighted as printed",
            corpus,
            *ours("multimodal", corpus, CatalogSettings(weigh_words=False)),
        )
    )
    rows += [
        row(f"{name}, seed {s}", corpus, *ours(name, corpus, CatalogSettings(seed=s)))
        for s in (1, 2)
        for name in ("multimodal", "text")
    ]
    show("Ablations", rows)
    with get_context("spawn").Pool(1) as pool:
        show("A generated catalog", [pool.apply(large_fit, [200_000])])


if __name__ == "__main__":
    main()
