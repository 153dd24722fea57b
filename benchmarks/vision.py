"""Attributes, phrases, styles and detection on real photos, and their speed beside plain PyTorch."""

import numpy as np
import polars as pl
import torch
from PIL import Image
from sklearn.metrics import normalized_mutual_info_score, roc_auc_score
from sklearn.mixture import GaussianMixture
from transformers import AutoImageProcessor, AutoModelForObjectDetection, SiglipVisionModel

from benchmarks import clothing, fit_corrections
from benchmarks.harness import data, scratch_home, show, timed
from geostyle.core.attributes import STREETSTYLE
from geostyle.settings import Settings
from geostyle.styles.mixture import fit_mixture, style_features
from geostyle.vision.heads import prompts
from geostyle.vision.heads.attributes import Features, untrained
from geostyle.vision.heads.evaluation import quality
from geostyle.vision.heads.training import trained_attributes
from resources.inference.model_registry import download
from resources.workspace import Workspace

LABELLED = list(STREETSTYLE)[:8]


def prompted(corrections):
    embed = clothing.models().embed_texts
    text = {
        name: prompts.directions(list(each.values()), embed)
        for name, each in prompts.PHRASES.items()
    }
    return {
        n: untrained(STREETSTYLE[n], prompts.corrected(text[n], **corrections[n])) for n in text
    }


def probabilities(model, x):
    people = Features(x, x)
    return {name: each.probabilities(people, each.mix(people)) for name, each in model.items()}


def attributes():
    """Each third of the photos in turn is kept out of the corrections and the heads, as a city."""
    x, rows = clothing.embeddings(), []
    splits = [np.random.default_rng(seed).permutation(len(x)) % 3 for seed in range(4)]
    text = prompts.clothing_directions(clothing.models().embed_texts)
    for out in (part == each for part in splits for each in range(3)):
        plain = prompted(fit_corrections.corrections(~out))
        labels = {name: clothing.labels(name)[~out] for name in LABELLED}
        heads, _ = trained_attributes(
            plain, Features(x[~out], x[~out]), labels, np.arange((~out).sum()) % 5, text
        )
        for label, model in (("without labels", plain), ("with labels", heads)):
            for name, p in list(probabilities(model, x[out]).items())[:8]:
                y = clothing.labels(name)[out]
                rows.append({"model": label, **quality(p[y >= 0], y[y >= 0])})
    show(
        "Attributes, means over 8", pl.DataFrame(rows).group_by("model", maintain_order=True).mean()
    )


def phrases_and_styles():
    x, embed, rows = clothing.embeddings(), clothing.models().embed_texts, []
    model = prompted(prompts.corrections()["attributes"])
    features = style_features(x, {name: each.prompt for name, each in model.items()})
    styles = fit_mixture(features, 12).probabilities(features).argmax(axis=1)
    raw = GaussianMixture(12, covariance_type="diag", n_init=4, random_state=0).fit_predict(
        x[:, :768]
    )
    for phrase, name, value in (
        ("striped clothes", "clothing_pattern", "Striped"),
        ("a suit", "clothing_category", "Suit"),
    ):
        seen = (y := clothing.labels(name)) >= 0
        index = np.diff(prompts.phrase_prompts([phrase], embed)[phrase](x[seen]))[:, 0]
        agreement = {
            f"NMI of {k}": normalized_mutual_info_score(y[seen], z[seen])
            for k, z in (("styles", styles), ("raw mixture", raw))
        }
        auc = roc_auc_score(y[seen] == STREETSTYLE[name].index(value), index)
        rows.append({"labels": name, "phrase": phrase, "AUC": auc, **agreement})
    show("Phrases and styles", rows)


def stock_rate(kind, name, paths, batch):
    model, processor = (
        kind.from_pretrained(download(name)).eval(),
        AutoImageProcessor.from_pretrained(download(name)),
    )

    @torch.inference_mode()
    def run():
        for start in range(0, len(paths), batch):
            model(
                **processor(
                    [Image.open(p).convert("RGB") for p in paths[start : start + batch]],
                    return_tensors="pt",
                )
            )

    return len(paths) / timed(run)[1]


def embedding():
    """Another precision is another device's arithmetic. A city keeps its mix when that changes."""
    photos, found = clothing.photos(), []
    for precision in ("auto", "float32"):
        with scratch_home() as home:
            home.settings_file.write_text(f'[compute]\nprecision = "{precision}"')
            workspace = Workspace(home)
            workspace.models.embed(photos)
            people = workspace.models.features(photos["key"].to_numpy())
            found.append((people, dict(workspace.reporter.facts)))
    (before, facts), (after, _) = found
    steps = [
        each.probabilities(after, mix := each.mix(before)) - each.probabilities(before, mix)
        for each in prompted(prompts.corrections()["attributes"]).values()
    ]
    paths = photos["path"][:48].to_list()
    plain = stock_rate(SiglipVisionModel, Settings().vision.model, paths, 16)
    rate, gap = facts["images a second"], abs(np.hstack(steps).mean(axis=0)).max()
    row = {"on": facts["device"], "GeoStyle": rate, "plain float32": plain, "ratio": rate / plain}
    show("JPEG files to stored embeddings, a second", [row | {"largest step to float32": gap}])


def detection():
    """`benchmarks.photos` has the detector's recall and precision."""
    paths = sorted(data("scenes/images").iterdir())
    with scratch_home() as home:
        workspace = Workspace(home)
        photos = pl.DataFrame({"path": list(map(str, paths)), "content": range(len(paths))})
        workspace.models.detect(photos[:2])
        workspace.models.detect(photos)
    rate = workspace.reporter.facts["images a second"]
    stock = stock_rate(AutoModelForObjectDetection, Settings().detector.model, paths[:6], 1)
    show("Detection", [{"images a second": rate, "stock DETR": stock, "ratio": rate / stock}])


def main():
    for part in (attributes, phrases_and_styles, embedding, detection):
        part()


if __name__ == "__main__":
    main()
