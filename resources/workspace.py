"""Everything that a stage can ask for, for one home."""

from dataclasses import dataclass, field
from datetime import date
from functools import cached_property

from geostyle.settings import Settings, read_settings
from resources.home import Home
from resources.images.image_store import Images
from resources.inference.model_registry import Weights
from resources.inference.model_runner import Models
from resources.progress import Reporter
from resources.storage.source_index import Sources
from resources.storage.table_store import Store


@dataclass
class Workspace:
    """A stage's parameters are filled from the attributes of the same name."""

    home: Home
    allow_removals: bool = False
    refit: bool = False
    reporter: Reporter = field(default_factory=Reporter)
    today: date = field(default_factory=date.today)

    @cached_property
    def settings(self) -> Settings:
        return read_settings(self.home.settings_file)

    @cached_property
    def store(self) -> Store:
        return Store(self.home.store)

    @cached_property
    def sources(self) -> Sources:
        return Sources(self.store)

    @cached_property
    def images(self) -> Images:
        return Images(self.home, self.store, self.settings.downloads, self.reporter, self.today)

    @cached_property
    def weights(self) -> Weights:
        return Weights(self.home, self.store)

    @cached_property
    def models(self) -> Models:
        return Models(self.weights, self.images, self.settings, self.store, self.reporter)
