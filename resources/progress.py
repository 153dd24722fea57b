"""How a stage tells of its work: log lines, progress, and facts for its materialization."""

import logging
from collections.abc import Iterable


class Reporter:
    """Logs through `logger`. The command line's subclass also draws progress bars."""

    def __init__(self, logger: logging.Logger | None = None) -> None:
        self.logger = logger or logging.getLogger("geostyle")
        self.subject = ""
        self.facts: dict[str, float | str] = {}

    def done(self, message: str) -> None:
        """Tells of slow work that has ended."""
        self.logger.info(f"{self.subject}: {message}")

    def warn(self, message: str) -> None:
        self.logger.warning(message)

    def track[Item](self, items: Iterable[Item], what: str, total: int) -> Iterable[Item]:
        for done, item in enumerate(items, 1):
            yield item
            if done % max(total // 10, 500) == 0:
                self.logger.info(f"{what}: {done:,} of {total:,}")
