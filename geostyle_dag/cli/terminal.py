"""What the command shows: progress bars and tables. Users' text is never read as markup."""

import re
from collections.abc import Iterable, Sequence

from rich import box
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress
from rich.table import Table
from rich.text import Text

from resources.progress import Reporter

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_UNWRAPPED = 100_000  # a pipe has no width, and cells cut short would mislead its reader


def plain(value: object) -> Text:
    """A value as text, without the control codes that would drive the terminal."""
    return Text(_CONTROL.sub("�", "" if value is None else str(value)))


def say(message: str, *, error: bool = False) -> None:
    Console(stderr=error).print(plain(message), style="red" if error else None, soft_wrap=True)


def show_table(columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for column in columns:
        table.add_column(plain(column), overflow="fold")
    for row in rows:
        table.add_row(*map(plain, row))
    console = Console()
    (console if console.is_terminal else Console(width=_UNWRAPPED)).print(table)


class TerminalReporter(Reporter):
    def __init__(self) -> None:
        super().__init__()
        console = Console(stderr=True)
        self.progress = Progress(
            *Progress.get_default_columns(),
            MofNCompleteColumn(),
            console=console,
            transient=True,
            disable=not console.is_terminal,
        )

    def done(self, message: str) -> None:
        super().done(message)
        self.progress.console.print(plain(f"{self.subject}: {message}"), soft_wrap=True)

    def warn(self, message: str) -> None:
        super().warn(message)
        self.progress.console.print(plain(message), style="yellow", soft_wrap=True)

    def track[Item](self, items: Iterable[Item], what: str, total: int) -> Iterable[Item]:
        task = self.progress.add_task(what, total=total, visible=total > 1)
        try:
            for item in super().track(items, what, total):
                yield item
                self.progress.advance(task)
        finally:
            self.progress.remove_task(task)
