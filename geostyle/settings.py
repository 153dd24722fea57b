"""Everything that `geostyle.toml` can say. The commented template and the docs come from here."""

import tomllib
from datetime import date
from pathlib import Path
from typing import Annotated, Any, Literal
from zoneinfo import available_timezones

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    PositiveInt,
    StringConstraints,
    ValidationError,
    field_validator,
)

from geostyle.errors import InputError

Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=200)]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class InputSettings(Section):
    """How input files are read."""

    date_order: Literal["auto", "day-first", "month-first"] = Field(
        default="auto",
        description="How to read a date such as 01/02/2024: `day-first` or `month-first`. With "
        "`auto`, a column in which day and month cannot be told apart is refused.",
    )
    earliest: date = Field(
        default=date(1990, 1, 1),
        description="Rows dated before this day, such as a camera's 1970, are rejected.",
    )
    city_radius_km: float = Field(
        default=50.0,
        gt=0,
        description="How far from a major city coordinates may lie and count as it.",
    )


class PlaceSettings(Section):
    """A place of your own, or your own facts about a known one. Repeat the section for each."""

    name: str = Field(min_length=1, examples=["Glastonbury"], description="The name to show.")
    latitude: float = Field(ge=-90, le=90, examples=[51.15], description="Of its centre.")
    longitude: float = Field(ge=-180, le=180, examples=[-2.59], description="Of its centre.")
    timezone: str = Field(
        default="",
        examples=["Europe/London"],
        description="An IANA time zone. If empty, that of the nearest town.",
    )
    aliases: tuple[str, ...] = Field(
        default=(), examples=[["Worthy Farm"]], description="Other names that inputs give it."
    )

    @field_validator("timezone")
    @classmethod
    def _known_zone(cls, zone: str) -> str:
        if zone and zone not in available_timezones():
            raise ValueError(f"{zone} is not an IANA time zone such as Europe/Madrid")
        return zone


class DownloadSettings(Section):
    """How images are fetched by URL."""

    connections: int = Field(default=16, ge=1, le=256, description="How many are fetched at once.")
    timeout_seconds: float = Field(
        default=30.0, gt=0, description="The time that one attempt may take."
    )
    retries: int = Field(
        default=3, ge=0, description="Further attempts after a fault that may pass."
    )
    max_megabytes: float = Field(default=64.0, gt=0, description="A larger image is rejected.")
    private_hosts: tuple[str, ...] = Field(
        default=(),
        description="Host names or addresses that may be fetched although they are private.",
    )
    allow_private: bool = Field(
        default=False, description="Fetch from any private, loopback or link-local address."
    )


class ComputeSettings(Section):
    """Where models run. None of this changes what the stored results mean."""

    device: Literal["auto", "cuda", "mps", "cpu"] = Field(
        default="auto", description="`auto` takes every `cuda` device, else `mps`, else `cpu`."
    )
    precision: Literal["auto", "int8", "bfloat16", "float16", "float32"] = Field(
        default="auto",
        description="`auto` takes `float16` on a GPU, `int8` on a CPU with AVX2, and "
        "`float32` elsewhere.",
    )
    ray_address: str = Field(
        default="",
        examples=["head.example:6379"],
        description="A Ray cluster for detection, embedding and visual words. It needs the `ray` "
        "extra, and the images at the same paths on every node.",
    )


class DetectorSettings(Section):
    """How people are found in photos that have no boxes."""

    model: str = Field(
        default="facebook/detr-resnet-50",
        description="An object detector of the transformers library: a Hugging Face name or a "
        "folder.",
    )
    pixels: int = Field(
        default=576,
        ge=128,
        le=2048,
        description="Photos are scaled to the area of a square of this side.",
    )
    coarse_pass: bool = Field(
        default=True,
        description="Search each photo at 78% of that side first, and at the full side only "
        "if people are small in the frame. A change searches every photo again.",
    )
    threshold: float = Field(default=0.9, ge=0.3, lt=1, description="The least score of a person.")
    min_height: int = Field(
        default=80,
        ge=1,
        description="A person shorter than this many pixels is too small to judge.",
    )


class VisionSettings(Section):
    """What is read from each person."""

    model: str = Field(
        default="google/siglip-base-patch16-224",
        description="The SigLIP model that embeds people and prompts: a Hugging Face name or a "
        "folder.",
    )
    merge_tokens: bool = Field(
        default=True,
        description="Merge alike background patches inside SigLIP, for two fifths more speed. "
        "Changing it embeds every photo again.",
    )
    phrases: tuple[Name, ...] = Field(
        default=(),
        examples=[["denim jacket", "football jersey"]],
        description="Anything worn, in plain English. Each is a trend of the attribute `phrase`.",
    )
    attributes: dict[Name, tuple[Name, ...] | dict[Name, tuple[Name, ...]]] = Field(
        default={},
        examples=[{"bag": {"Backpack": ["a backpack"], "Other": ["a handbag", "no bag"]}}],
        description="Attributes beside StreetStyle's twelve, or in their place: each a list of "
        "values, or a table from each value to phrases that follow `wearing`. An empty list drops "
        "one of the twelve.",
    )

    @field_validator("attributes")
    @classmethod
    def _distinct_values(cls, attributes: dict[str, Any]) -> dict[str, Any]:
        for name, values in attributes.items():
            if name in ("style", "phrase", "image", "x1", "y1", "x2", "y2"):
                raise ValueError(f"`{name}` is taken, and cannot name an attribute")
            if len(values) == 1 or len({value.casefold() for value in values}) < len(values):
                raise ValueError(f"`{name}` needs two or more different values")
        return attributes


class TrainingSettings(Section):
    """How the labels in `inputs/labels/` train the attribute model."""

    backbone: str = Field(
        default="",
        description="A timm model for the heads to stand on, such as `timm/resnet50.a1_in1k`. If "
        "empty, they stand on SigLIP.",
    )
    finetune: bool = Field(
        default=False,
        description="Train the whole backbone, as the paper does. It needs a GPU to be quick, and "
        "each change to the labels embeds every photo again.",
    )
    epochs: int = Field(default=6, ge=1, description="Passes over the labels, when fine-tuning.")
    learning_rate: float = Field(
        default=5e-5, gt=0, description="The backbone's, when fine-tuning."
    )


class StyleSettings(Section):
    """Each city's clusters of looks."""

    count: int = Field(
        default=12,
        ge=0,
        le=200,
        description="The most styles in a city, which gets one for 25 people.",
    )


class TrendSettings(Section):
    """How people add up to weekly trends."""

    user_cap: int = Field(
        default=3,
        ge=0,
        description="In events, keywords and forecasts, one user's photos weigh at most this many "
        "people a week. 0 lifts the cap, as you must if one photographer took them all.",
    )


class FitSettings(Section):
    """The curve fitted to each trend."""

    solver: Literal["batch", "scipy"] = Field(
        default="batch",
        description="`batch` fits all of a city's series at once; `scipy` is the paper's "
        "trust-region-reflective fit, a series at a time.",
    )
    cycle_gain: float = Field(
        default=0.0,
        ge=0,
        lt=1,
        description="Keep the straight line unless the cycle cuts the residual norm by this "
        "part. The paper has no such rule; its authors' code uses 0.2.",
    )


class ForecastSettings(Section):
    """The forecasts in the `forecasts` table."""

    model: Literal[
        "default",
        "seasonal_naive",
        "mean",
        "last",
        "ar",
        "var",
        "es",
        "linear",
        "sinusoid",
        "sinusoid_linear",
        "cyclic",
        "curve",
    ] = Field(
        default="default",
        description="`default`, `seasonal_naive`, or a row of the paper's Table 2: `mean`, `last`, "
        "`ar`, `var`, `es`, `linear`, `sinusoid`, `sinusoid_linear`, `cyclic` or `curve`.",
    )
    protocol: Literal["rolling", "paper"] = Field(
        default="rolling",
        description="For the `table2` job: `rolling` uses the backtests' origins; `paper` drops "
        "five weeks from each end, keeps k within 1 to n − 1, and holds out the last 26 weeks.",
    )


class EventSettings(Section):
    """How events are found and explained."""

    method: Literal["robust", "paper"] = Field(
        default="robust",
        description="`robust` tests against a local baseline and merges a city's trends; `paper` "
        "is §3.3 as printed, with an event for each trend.",
    )
    false_discovery_rate: float = Field(
        default=0.05,
        gt=0,
        lt=1,
        description="The part of a city's outlier weeks that may be chance.",
    )
    keywords: int = Field(
        default=5, ge=0, description="The most caption keywords listed for an event."
    )
    resamples: int = Field(
        default=20, ge=1, description="How many samples the `retention` job draws."
    )


class CatalogSettings(Section):
    """Style topics of product catalogs. A change here, but for `clothing`, refits them."""

    clothing: tuple[Name, ...] = Field(
        default=(),
        examples=[["spring-range"]],
        description="Catalogs of clothes, whose products are matched to rising styles and phrases.",
    )
    topics: int = Field(
        default=50, ge=2, le=1000, description="The most topics; one for four items."
    )
    model: str = Field(
        default="timm/resnet50.a1_in1k", description="The timm ResNet of the visual words."
    )
    layers: tuple[PositiveInt, ...] = Field(
        default=(8, 18, 31),
        min_length=1,
        description="Its convolutions that give words, counted from 1 without the shortcuts'. A "
        "change reopens every image.",
    )
    active: float = Field(
        default=0.5,
        gt=0,
        lt=1,
        description="Each layer's t1 is set so that this part of channels pass.",
    )
    t1: float = Field(default=0.0, ge=0, description="If above 0, one t1 for all layers.")
    second_threshold: bool = Field(
        default=True,
        description="In dense layers, a channel must pass t1 on a twentieth of its grid.",
    )
    weigh_words: bool = Field(
        default=True,
        description="If false, every word counts once, as in the paper, and text is drowned.",
    )
    image_weight: float = Field(
        default=10.0, gt=0, description="What an item's visual words count in all."
    )
    text_weight: float = Field(
        default=20.0, gt=0, description="What an item's text words count in all."
    )
    engine: Literal["torch", "gensim"] = Field(
        default="torch",
        description="What fits the image and text models: `torch`, or `gensim`, which needs the "
        "`gensim` extra.",
    )
    seed: int = Field(default=0, ge=0, description="The same seed gives the same topics.")


class ReportSettings(Section):
    """The report, which gets passed around."""

    photos: Literal["blurred", "plain", "none"] = Field(
        default="blurred",
        description="`blurred` blurs the heads in street photos, `plain` does not, and `none` "
        "leaves out street photos altogether.",
    )


class ScheduleSettings(Section):
    """Unattended refreshes, while `geostyle ui` or the Compose stack runs."""

    cron: str = Field(default="0 5 * * 1", description="When the weekly refresh starts.")
    timezone: str = Field(default="UTC", description="The IANA time zone of `cron`.")
    settle_seconds: int = Field(
        default=60,
        ge=0,
        description="How long inputs must lie unchanged before the sensor acts on them.",
    )


class Settings(Section):
    inputs: InputSettings = InputSettings()
    places: tuple[PlaceSettings, ...] = ()
    downloads: DownloadSettings = DownloadSettings()
    compute: ComputeSettings = ComputeSettings()
    detector: DetectorSettings = DetectorSettings()
    vision: VisionSettings = VisionSettings()
    training: TrainingSettings = TrainingSettings()
    styles: StyleSettings = StyleSettings()
    trends: TrendSettings = TrendSettings()
    fit: FitSettings = FitSettings()
    forecast: ForecastSettings = ForecastSettings()
    events: EventSettings = EventSettings()
    catalog: CatalogSettings = CatalogSettings()
    report: ReportSettings = ReportSettings()
    schedule: ScheduleSettings = ScheduleSettings()


def read_settings(path: Path) -> Settings:
    """The settings in a TOML file, or the defaults if there is none."""
    if not path.exists():
        return Settings()
    try:
        return Settings.model_validate(tomllib.loads(path.read_text(encoding="utf-8-sig")))
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise InputError(path.name, f"this is not TOML in UTF-8. {error}") from None
    except ValidationError as error:
        problems = [
            f"`{'.'.join(map(str, fault['loc']))}`"
            + (" is not a setting" if fault["type"] == "extra_forbidden" else f": {fault['msg']}")
            for fault in error.errors()
        ]
        raise InputError(path.name, "; ".join(problems) + ". See docs/settings.md.") from None
