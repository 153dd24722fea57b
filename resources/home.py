"""The home folder: where everything of one installation lies."""

from dataclasses import dataclass
from pathlib import Path

from geostyle.core.location import DATABASE, home_folder
from geostyle.errors import GeoStyleError
from geostyle.settings_docs import settings_template

INPUT_FOLDERS = ("photos", "counts", "labels", "catalogs")


@dataclass(frozen=True)
class Home:
    root: Path

    @classmethod
    def locate(cls, given: str | Path | None = None) -> Home:
        return cls(home_folder(given))

    @property
    def settings_file(self) -> Path:
        return self.root / "geostyle.toml"

    @property
    def inputs(self) -> Path:
        return self.root / "inputs"

    @property
    def store(self) -> Path:
        return self.root / "store"

    @property
    def dagster(self) -> Path:
        return self.root / "dagster"

    @property
    def database(self) -> Path:
        return self.root / DATABASE

    @property
    def report(self) -> Path:
        return self.root / "report" / "index.html"

    def create(self) -> Home:
        """Adds whatever an empty home has and this one lacks."""
        for name in INPUT_FOLDERS:
            (self.inputs / name).mkdir(parents=True, exist_ok=True)
        if not self.settings_file.exists():
            self.settings_file.write_text(settings_template(), encoding="utf-8")
        return self

    def existing(self) -> Home:
        if not any(path.exists() for path in (self.inputs, self.store, self.database)):
            raise GeoStyleError(
                f"{self.root} is not a GeoStyle home. Make one with `geostyle init`, or name "
                "yours with --home or GEOSTYLE_HOME."
            )
        return self
