"""The commented `geostyle.toml` and the table of settings, both from the settings' own fields."""

import json
import textwrap
from collections.abc import Iterator
from datetime import date
from typing import get_args

from pydantic.fields import FieldInfo

from geostyle.settings import Section, Settings


def sections() -> Iterator[tuple[str, type[Section]]]:
    """Each section's TOML heading and its model."""
    for name, field in Settings.model_fields.items():
        repeated = get_args(field.annotation)
        yield (f"[[{name}]]", repeated[0]) if repeated else (f"[{name}]", field.annotation)  # type: ignore[misc]


def toml_value(value: object) -> str:
    if isinstance(value, dict):
        pairs = (f"{json.dumps(key)} = {toml_value(each)}" for key, each in value.items())
        return f"{{ {', '.join(pairs)} }}" if value else "{}"
    return str(value) if isinstance(value, date) else json.dumps(value, ensure_ascii=False)


def shown_value(field: FieldInfo) -> str:
    return toml_value(field.examples[0] if field.examples else field.default)


def settings_template() -> str:
    """Every line is a comment, so that any section can be added at the end without a clash."""
    lines = [
        "# GeoStyle's settings. Each shows its default, or an example if it has none.",
        "# To change one, take the # from its line and from its section's heading.",
    ]
    for heading, model in sections():
        lines += ["", "", *_comment(model.__doc__), f"# {heading}"]
        for name, field in model.model_fields.items():
            lines += ["", *_comment(field.description), f"# {name} = {shown_value(field)}"]
    return "\n".join(lines) + "\n"


def _comment(text: str | None) -> list[str]:
    return textwrap.wrap(text or "", 96, initial_indent="## ", subsequent_indent="## ")
