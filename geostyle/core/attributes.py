"""StreetStyle's twelve attributes and their 46 values (Matzen, Bala and Snavely 2017)."""

from collections.abc import Mapping

from geostyle.settings import VisionSettings

Vocabulary = Mapping[str, tuple[str, ...]]

_YES_NO = ("No", "Yes")

STREETSTYLE: Vocabulary = {
    "clothing_pattern": ("Solid", "Graphics", "Striped", "Floral", "Plaid", "Spotted"),
    "major_color": (
        *("Black", "White", "More than 1 color", "Blue", "Gray", "Red", "Pink"),
        *("Green", "Yellow", "Brown", "Purple", "Orange", "Cyan"),
    ),
    "wearing_necktie": _YES_NO,
    "collar_presence": _YES_NO,
    "wearing_scarf": _YES_NO,
    "sleeve_length": ("Long sleeve", "Short sleeve", "No sleeve"),
    "neckline_shape": ("Round", "Folded", "V-shape"),
    "clothing_category": ("Shirt", "Outerwear", "T-shirt", "Dress", "Tank top", "Suit", "Sweater"),
    "wearing_jacket": _YES_NO,
    "wearing_hat": _YES_NO,
    "wearing_glasses": _YES_NO,
    "multiple_layers": ("One layer", "Multiple layers"),
}

WARMTH: dict[tuple[str, str], int] = {
    ("multiple_layers", "Multiple layers"): 1,
    ("multiple_layers", "One layer"): -1,
    ("wearing_jacket", "Yes"): 1,
    ("wearing_jacket", "No"): -1,
    ("wearing_scarf", "Yes"): 1,
    ("wearing_scarf", "No"): -1,
    ("wearing_hat", "Yes"): 1,
    ("wearing_hat", "No"): -1,
    ("sleeve_length", "Long sleeve"): 1,
    ("sleeve_length", "Short sleeve"): -1,
    ("sleeve_length", "No sleeve"): -1,
    ("clothing_category", "Outerwear"): 1,
    ("clothing_category", "Sweater"): 1,
    ("clothing_category", "T-shirt"): -1,
    ("clothing_category", "Tank top"): -1,
}
"""Values worn more in the cold (1) or in the heat (−1)."""


def attribute_values(settings: VisionSettings) -> Vocabulary:
    """The twelve, with the user's own added or in their place."""
    own = {name: tuple(values) for name, values in settings.attributes.items()}
    return {name: values for name, values in {**STREETSTYLE, **own}.items() if values}


def labelled_values(settings: VisionSettings) -> Vocabulary:
    """What a table of labels may have a column for: each attribute, and each phrase."""
    return {**dict.fromkeys(settings.phrases, _YES_NO), **attribute_values(settings)}
