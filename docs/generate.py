"""Writes the pages that come from the code's own definitions: `make docs`."""

from pathlib import Path

from geostyle.settings_docs import sections, toml_value
from geostyle.tables import PUBLIC
from geostyle.tables.schema import View

MADE = "<!-- `make docs` writes this page. -->"


def row(*cells):
    return "| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |"


def tables():
    lines = [
        f"# Tables\n\n{MADE}\n",
        "These are the tables of `geostyle.duckdb`. One with nothing to hold is empty, not missing.",
        "A type with `?` may be null. The views of people read `store/`, which must lie beside the",
        "database; everything else works in a copy of the file alone.\n",
        ", ".join(f"[{table.name}](#{table.name})" for table in PUBLIC),
    ]
    for table in PUBLIC:
        key = f" Key: {', '.join(f'`{name}`' for name in table.key)}." * bool(table.key)
        view = " It is a view." * isinstance(table, View)
        lines += [f"\n## {table.name}\n\n{table.description}{view}{key}\n"]
        lines += [row("Column", "Type", "Meaning"), "|---|---|---|"]
        lines += [
            row(f"`{c.name}`", c.sql_type + "?" * c.nullable, c.description) for c in table.columns
        ]
    return "\n".join(lines) + "\n"


def settings():
    lines = [
        f"# Settings\n\n{MADE}\n",
        "`geostyle.toml` lies in the home and is optional. An unknown key is an error. After a",
        "change, the next refresh reruns only what depends on that setting.",
    ]
    for heading, model in sections():
        lines += [f"\n## `{heading}`\n\n{model.__doc__}\n"]
        lines += [row("Key", "Default", "Meaning"), "|---|---|---|"]
        for name, field in model.model_fields.items():
            default = "needed" if field.is_required() else f"`{toml_value(field.default)}`"
            example = f" Example: `{toml_value(field.examples[0])}`" if field.examples else ""
            lines.append(row(f"`{name}`", default, field.description + example))
    return "\n".join(lines) + "\n"


PAGES = {"tables.md": tables, "settings.md": settings}

if __name__ == "__main__":
    for name, page in PAGES.items():
        Path(__file__).with_name(name).write_text(page(), "utf-8")
