"""A readable name for each style, from the attributes that set it apart."""

import numpy as np

from geostyle.core.attributes import STREETSTYLE
from geostyle.styles.mixture import EMPHASIS, Mixture

_WORDS = {
    "Solid": "plain",
    "Graphics": "printed",
    "More than 1 color": "multicolored",
    "Long sleeve": "long-sleeved",
    "Short sleeve": "short-sleeved",
    "No sleeve": "sleeveless",
    "T-shirt": "T-shirt",
}
_WORN = {"wearing_necktie": "a tie", "wearing_scarf": "a scarf"}


def style_names(mixture: Mixture) -> list[str]:
    """Such as `Striped short-sleeved T-shirt`. No two are the same."""
    ends = np.cumsum([len(STREETSTYLE[name]) for name in EMPHASIS])[:-1]
    squares = np.split(mixture.means**2 + mixture.variances - mixture.variances.min(), ends, axis=1)
    shares = {n: s / s.sum(axis=1, keepdims=True) for n, s in zip(EMPHASIS, squares, strict=True)}

    def word(name: str, style: int, least: float) -> str:
        own, usual = shares[name][style], mixture.weights @ shares[name]
        best = int(own.argmax())
        telling = not least or (own[best] >= least and own[best] > 1.15 * usual[best])
        value = STREETSTYLE[name][best]
        return _WORDS.get(value, value.lower()) if telling else ""

    names: list[str] = []
    for style in range(len(mixture.ids)):
        noun = word("clothing_category", style, 0)
        if shares["clothing_category"][style].max() < 0.35:
            noun = "top"
        sleeves = (
            ""
            if noun in ("suit", "outerwear", "sweater", "tank top")
            else word("sleeve_length", style, 0.6)
        )
        words = [
            word("major_color", style, 0.4),
            word("clothing_pattern", style, 0.4),
            sleeves,
            noun,
        ]
        worn = [thing for name, thing in _WORN.items() if word(name, style, 0.6) == "yes"]
        name = " ".join(filter(None, words)) + (f" with {' and '.join(worn)}" if worn else "")
        name = name[0].upper() + name[1:]
        same = sum(other == name or other.startswith(f"{name} (") for other in names)
        names.append(f"{name} ({same + 1})" if same else name)
    return names
