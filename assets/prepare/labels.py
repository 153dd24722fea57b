"""The labelled people, and the backbone that may be fine-tuned on them."""

from typing import cast

import polars as pl

from assets.core.stage import Tables, first_asset
from assets.prepare.ingest import ingest
from geostyle.core.attributes import attribute_values
from geostyle.core.hashing import bytes_digest
from geostyle.errors import GeoStyleError
from geostyle.inputs.merging import check_loss
from geostyle.inputs.reading import split_rejected, with_reasons
from geostyle.settings import Settings
from geostyle.tables.common import CORNERS
from geostyle.tables.inputs import LABEL_ROWS, REJECTED
from geostyle.tables.vision import BACKBONES, LABELS
from geostyle.vision.heads.labelled import Labelled
from geostyle.vision.people import main_people, with_given_crops, with_keys
from geostyle.vision.tasks import BackboneFeatures, ModelSpec
from resources.images.image_store import Images
from resources.inference.model_registry import Weights
from resources.inference.model_runner import Models
from resources.progress import Reporter
from resources.storage.atomic import write_whole
from resources.storage.source_index import Sources
from resources.storage.table_store import SHARED, Store


def _inputs(sources: Sources, images: Images, settings: Settings, weights: Weights) -> object:
    rows = sources.read(LABEL_ROWS, "labels", SHARED, ["path", "x1"])
    detector = rows["x1"].has_nulls() and (
        settings.detector,
        weights.state(settings.detector.model),
    )
    return sources.state("labels", SHARED), images.state(rows["path"], "labels", SHARED), detector


@first_asset(
    "inputs",
    {"polars"},
    writes=[LABELS, REJECTED],
    after=[ingest],
    settings=["downloads"],
    watches=_inputs,
)
def labels(
    sources: Sources, images: Images, models: Models, store: Store, allow_removals: bool
) -> Tables:
    """Each label with its crop. A label with no box is for the largest person in the photo."""
    given = sources.read(LABEL_ROWS, "labels", SHARED)
    rows, missing = images.identified(given, store.read(LABELS))
    if not allow_removals and store.read(LABELS, columns=["key"]).height:
        check_loss("The attribute model", "labels", given.height - rows.height, given.height)
    unboxed = rows.filter(pl.col("x1").is_null()).drop(CORNERS)
    found, failures = models.detect(unboxed)
    unboxed, unreadable = split_rejected(
        with_reasons(unboxed, "content", failures), pl.col("image")
    )
    boxed = with_given_crops(rows.drop_nulls("x1")).drop(CORNERS)
    people = with_keys(pl.concat([boxed, main_people(unboxed, found)], how="diagonal"))
    disputed = pl.col("value").n_unique().over("key", "attribute") > 1
    reason = pl.when(disputed).then(pl.format("labels disagree on {}", "attribute"))
    people, clashes = split_rejected(people.with_columns(reason=reason), pl.col("image"))
    return {
        LABELS: people.unique(["key", "attribute"], keep="last"),
        REJECTED: pl.concat([missing, unreadable, clashes]).unique(maintain_order=True),
    }


def _is_unused(store: Store, settings: Settings) -> bool:
    wanted = settings.training.backbone or settings.training.finetune
    return not (wanted and store.receipt("labels", SHARED).rows.get(LABELS.name))


def _training(store: Store, settings: Settings, weights: Weights) -> object:
    """Unless it is fine-tuned, the backbone does not depend on what the labels say."""
    model = weights.state(settings.training.backbone or settings.vision.model)
    labelled = (store.receipt("labels", SHARED).digest, settings.training)
    return model, settings.training.finetune and labelled


@first_asset(
    "vision", {"pytorch"}, writes=[BACKBONES], after=[labels], watches=_training, idle=_is_unused
)
def backbone(
    store: Store, settings: Settings, weights: Weights, models: Models, reporter: Reporter
) -> pl.DataFrame:
    """The network under the attribute heads, if it is a timm model or is fine-tuned."""
    name = settings.training.backbone or settings.vision.model
    if not settings.training.finetune:
        return pl.DataFrame({"model": [name]})
    from safetensors.torch import save

    from geostyle.vision.heads.finetuning import finetune
    from geostyle.vision.models.backbones import Backbone

    labelled = Labelled.of(store.read(LABELS), attribute_values(settings.vision))
    training = labelled.subset(labelled.folds(finetuned=True) < 0)
    if not training.labels:
        raise GeoStyleError("There are too few labels of attributes to fine-tune on.")
    spec = ModelSpec(BackboneFeatures(None), weights.folder(name))
    network = cast(Backbone, models.runner.load_verified_model(spec))
    jobs = [next(models.jobs(person)) for person in training.people.iter_slices(1)]
    epochs, learning_rate = settings.training.epochs, settings.training.learning_rate
    finetune(network, jobs, training.labels, epochs, learning_rate, reporter.track)
    data = save({key: value.cpu().contiguous() for key, value in network.state_dict().items()})
    write_whole(models.finetuned_path(version := bytes_digest(data)), data)
    return pl.DataFrame({"model": [name], "weights": [version]})
