"""Attributes with no labels: an ensemble of text prompts for each value."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import Any

import numpy as np

from geostyle.core.arrays import FloatArray
from geostyle.core.attributes import attribute_values
from geostyle.settings import VisionSettings

Phrases = Mapping[str, Sequence[str]]
"""For each value of an attribute, things that a person with that value is wearing."""

Embed = Callable[[Sequence[str]], FloatArray]
"""From texts to their unit embeddings."""

TEMPLATES = ("a photo of a person wearing {}.", "{}")

_USUAL_SCALE = 130.0  # about the median of the fitted scales
_PHRASE_SCALE, _PHRASE_BIAS = 100.0, -2.0
_ANYTHING = ("clothes", "an outfit", "a top")


def _colour(*names: str) -> list[str]:
    return [form.format(name) for name in names for form in ("{} clothes", "a {} top")]


PHRASES: dict[str, Phrases] = {
    "clothing_pattern": {
        "Solid": ["plain clothes", "a plain solid color top", "a plain jacket", "a plain dress"],
        "Graphics": [
            *("a graphic print top", "a t-shirt with a printed picture"),
            *("a top with a logo and text", "an abstract print dress"),
        ],
        "Striped": ["striped clothes", "a striped top"],
        "Floral": ["floral print clothes", "a floral top"],
        "Plaid": ["plaid clothes", "a checked shirt"],
        "Spotted": ["polka dot clothes", "a spotted top"],
    },
    "major_color": {
        "Black": _colour("black"),
        "White": _colour("white"),
        "More than 1 color": _colour("multicolored", "patterned two-tone"),
        "Blue": _colour("blue", "navy blue"),
        "Gray": _colour("gray"),
        "Red": _colour("red"),
        "Pink": _colour("pink"),
        "Green": _colour("green"),
        "Yellow": _colour("yellow"),
        "Brown": _colour("brown", "beige"),
        "Purple": _colour("purple"),
        "Orange": _colour("orange"),
        "Cyan": _colour("turquoise", "light blue"),
    },
    "wearing_necktie": {
        "No": ["an open neck shirt", "a casual top", "an open collar and a jacket"],
        "Yes": ["a necktie", "a shirt and tie", "a bow tie"],
    },
    "collar_presence": {
        "No": ["a collarless top", "a t-shirt", "a crew neck top", "a scoop neck dress"],
        "Yes": ["a collared shirt", "a jacket with a collar and lapels", "a button-down shirt"],
    },
    "wearing_scarf": {
        "No": ["a top with a bare neck", "a jacket", "a shirt", "a necklace"],
        "Yes": ["a scarf", "a scarf around the neck"],
    },
    "sleeve_length": {
        "Long sleeve": ["long sleeves", "a long-sleeved top", "a jacket"],
        "Short sleeve": ["short sleeves", "a short-sleeved top", "a short-sleeved shirt"],
        "No sleeve": ["a sleeveless top", "a sleeveless dress", "a strapless top"],
    },
    "neckline_shape": {
        "Round": ["a round neck top", "a crew neck top", "a scoop neck top"],
        "Folded": ["a turtleneck", "a high buttoned-up collar", "a polo collar"],
        "V-shape": ["a v-neck top", "a v-shaped neckline", "an open neck shirt", "a suit jacket"],
    },
    "clothing_category": {
        "Shirt": ["a shirt", "a button-up shirt", "a blouse"],
        "Outerwear": ["a coat", "a jacket", "outerwear"],
        "T-shirt": ["a t-shirt"],
        "Dress": ["a dress"],
        "Tank top": ["a tank top", "a camisole"],
        "Suit": ["a suit", "a blazer"],
        "Sweater": ["a sweater", "a cardigan"],
    },
    "wearing_jacket": {
        "No": ["a t-shirt", "a shirt", "a dress", "a sweater"],
        "Yes": ["a jacket", "a coat", "a blazer"],
    },
    "wearing_hat": {
        "No": ["clothes", "short hair", "long hair"],
        "Yes": ["a hat", "a cap", "a beanie"],
    },
    "wearing_glasses": {"No": ["clothes", "an outfit"], "Yes": ["glasses", "sunglasses"]},
    "multiple_layers": {
        "One layer": ["a t-shirt", "a shirt", "a dress", "a top"],
        "Multiple layers": ["a jacket over a shirt", "a coat", "a cardigan over a top"],
    },
}


@dataclass(frozen=True)
class Linear:
    """Logits of an attribute's values: `weights` is (values, features), `bias` is (values,)."""

    weights: FloatArray
    bias: FloatArray

    def __call__(self, features: FloatArray) -> FloatArray:
        return features @ self.weights.T + self.bias


@cache
def corrections() -> dict[str, Any]:
    """A scale for each view and a bias for each value, fitted on balanced classes.

    `benchmarks/fit_corrections.py` makes the file, and credits the data.
    """
    return json.loads((files("geostyle.vision.heads") / "corrections.json").read_bytes())


def directions(phrases: Sequence[Sequence[str]], embed: Embed) -> FloatArray:
    """The unit mean embedding of each list of phrases, in every template; (lists, width)."""
    texts = [[form.format(phrase) for phrase in each for form in TEMPLATES] for each in phrases]
    embedded = embed([text for each in texts for text in each])
    parts = np.split(embedded, np.cumsum([len(each) for each in texts])[:-1])
    means = np.array([part.mean(axis=0) for part in parts])
    return means / np.linalg.norm(means, axis=1, keepdims=True)


def clothing_directions(embed: Embed) -> FloatArray:
    """The embedding of every phrase of the twelve attributes."""
    every = {phrase for values in PHRASES.values() for each in values.values() for phrase in each}
    return directions([[phrase] for phrase in sorted(every)], embed)


def attribute_phrases(settings: VisionSettings) -> dict[str, Phrases]:
    return {
        name: _own_phrases(name, settings.attributes[name])
        if name in settings.attributes
        else PHRASES[name]
        for name in attribute_values(settings)
    }


def _own_phrases(name: str, values: Sequence[str] | Phrases) -> Phrases:
    thing = name.replace("_", " ").removeprefix("wearing ")
    plain = {"yes": [thing], "no": _ANYTHING, "none": _ANYTHING, "other": _ANYTHING}
    given = values if isinstance(values, Mapping) else {}
    usual = PHRASES.get(name, {})
    return {v: given.get(v) or usual.get(v) or plain.get(v.lower(), [v.lower()]) for v in values}


def attribute_prompts(
    phrases: Mapping[str, Phrases], model: str, embed: Embed
) -> dict[str, Linear]:
    """Logits on both of SigLIP's views for each attribute, as if its values were equally common."""
    if not phrases:
        return {}
    text = directions([each for values in phrases.values() for each in values.values()], embed)
    prompts, start = {}, 0
    for name, values in phrases.items():
        own, start = text[start : start + len(values)], start + len(values)
        fitted = corrections()["attributes"].get(name) if model == corrections()["model"] else None
        if not fitted or values != PHRASES[name]:
            fitted = {"scales": [_USUAL_SCALE / 2] * 2, "biases": [0.0] * len(values)}
        prompts[name] = corrected(own, fitted["scales"], fitted["biases"])
    return prompts


def corrected(text: FloatArray, scales: Sequence[float], biases: Sequence[float]) -> Linear:
    weights = np.hstack([scale * (text - text.mean(axis=0)) for scale in scales])
    return Linear(weights.astype(np.float32), np.array(biases, np.float32))


def phrase_prompts(phrases: Sequence[str], embed: Embed) -> dict[str, Linear]:
    """Logits of No and Yes for each phrase: how much better it suits a person than any clothes."""
    anything, *text = directions([_ANYTHING, *([phrase] for phrase in phrases)], embed)
    return {
        phrase: corrected(np.array([anything, own]), [_PHRASE_SCALE / 2] * 2, [0, _PHRASE_BIAS])
        for phrase, own in zip(phrases, text, strict=True)
    }
