"""The Dagster resource through which assets reach a home, its store and its models."""

import logging

import dagster as dg
from pydantic import Field

from resources.home import Home
from resources.progress import Reporter
from resources.workspace import Workspace


class HomeResource(dg.ConfigurableResource):  # type: ignore[type-arg]
    """A GeoStyle home folder."""

    path: str = Field(default="", description="The home. If empty, `GEOSTYLE_HOME` names it.")
    allow_removals: bool = Field(
        default=False,
        description="Go on although a city or catalog would lose over a fifth of its rows.",
    )
    refit: bool = Field(
        default=False, description="Fit style and topic models anew, keeping their ids."
    )

    def workspace(self, logger: logging.Logger) -> Workspace:
        home = Home.locate(self.path).existing()
        return Workspace(home, self.allow_removals, self.refit, Reporter(logger))
