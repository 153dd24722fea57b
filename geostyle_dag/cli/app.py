"""The `geostyle` command. Each command imports what it needs, so that the others start quickly."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from geostyle.errors import GeoStyleError
from geostyle_dag.cli.terminal import TerminalReporter, say, show_table
from resources.home import Home

if TYPE_CHECKING:
    from assets.core.stage import Stage

app = typer.Typer(
    help="Clothing trends, forecasts and events from dated street photos.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)

HomeOption = Annotated[
    Path | None,
    typer.Option("--home", help="The home folder; else GEOSTYLE_HOME, else ./geostyle-home."),
]


@app.callback()
def _before(context: typer.Context, home: HomeOption = None) -> None:
    context.obj = home


@contextmanager
def _home(context: typer.Context, given: Path | None) -> Iterator[Home]:
    """The home, named before or after the command. Faults that users can mend end in a message."""
    try:
        yield Home.locate(given or context.obj)
    except (GeoStyleError, OSError) as error:
        say(str(error), error=True)
        raise typer.Exit(1) from None


@app.command()
def init(context: typer.Context, home: HomeOption = None) -> None:
    """Make an empty home, with a commented geostyle.toml."""
    with _home(context, home) as place:
        say(f"Put your files under {place.create().inputs} and run `geostyle refresh`.")


@app.command()
def demo(context: typer.Context, home: HomeOption = None) -> None:
    """Fill a home with generated sample inputs, and refresh it."""
    from geostyle.demo.inputs import DEMO_SETTINGS, write_demo
    from geostyle.settings_docs import settings_template

    with _home(context, home) as place:
        write_demo(place.create().inputs)
        if place.settings_file.read_text(encoding="utf-8") == settings_template():
            place.settings_file.write_text(DEMO_SETTINGS, encoding="utf-8")
        say(f"Wrote generated inputs to {place.inputs}. None of it is real.")
        _refresh(place)


@app.command()
def refresh(
    context: typer.Context,
    home: HomeOption = None,
    city: Annotated[list[str] | None, typer.Option(help="Only this city; may be repeated.")] = None,
    allow_removals: Annotated[
        bool, typer.Option("--allow-removals", help="Let a city lose over a fifth of its data.")
    ] = False,
    refit: Annotated[
        bool, typer.Option("--refit", help="Fit style and topic models anew, keeping their ids.")
    ] = False,
) -> None:
    """Find new cities and catalogs, and materialize what is out of date."""
    with _home(context, home) as place:
        _refresh(place.existing(), city or (), allow_removals, refit)


def _refresh(
    home: Home,
    cities: Sequence[str] = (),
    allow_removals: bool = False,
    refit: bool = False,
    study: Stage | None = None,
) -> None:
    from geostyle.tables.inputs import REJECTED
    from geostyle_dag.refresh import refresh
    from resources.workspace import Workspace

    reporter = TerminalReporter()
    workspace = Workspace(home, allow_removals, refit, reporter)
    with reporter.progress:
        result = refresh(workspace, cities, study=study)
    for phase, keys in result.updated.items():
        if phase.partitioned:
            say(f"Refreshed {phase.value} ({len(keys)}): {', '.join(keys)}")
    if result.removed:
        say(f"Removed: {', '.join(result.removed)}")
    if rejected := workspace.store.read(REJECTED, columns=["source"]).height:
        say(f"Rejected photos, rows or files: {rejected:,}. `geostyle status` says why.")
    if not (result.updated or result.failures):
        say("Everything is up to date.")
    for label, path in (("Database", home.database), ("Report", home.report)):
        if path.exists():
            say(f"{label}: {path}")
    for failure in result.failures:
        say(failure, error=True)
    if result.failures:
        raise typer.Exit(1)


@app.command()
def run(
    context: typer.Context,
    job: Annotated[Literal["table2", "retention"], typer.Argument()],
    home: HomeOption = None,
) -> None:
    """Refresh, and run one of the papers' slower evaluations."""
    from assets.evaluations import studies

    with _home(context, home) as place:
        _refresh(place.existing(), study=getattr(studies, job))


@app.command()
def similar(
    context: typer.Context,
    item: Annotated[str, typer.Argument(help="The item's id.")],
    home: HomeOption = None,
    catalog: Annotated[str | None, typer.Option(help="Needed if several have that id.")] = None,
    model: Annotated[Literal["multimodal", "image", "text"], typer.Option()] = "multimodal",
) -> None:
    """List the catalog items whose style is most like an item's."""
    from geostyle_dag.cli.query import show_similar

    with _home(context, home) as place:
        show_similar(place, item, catalog, model)


@app.command()
def ui(
    context: typer.Context,
    home: HomeOption = None,
    port: Annotated[int, typer.Option(help="The port on 127.0.0.1.")] = 3000,
) -> None:
    """Run Dagster's UI and daemon on the home, on 127.0.0.1."""
    from geostyle_dag.cli.server import serve
    from resources.workspace import Workspace

    with _home(context, home) as place:
        serve(Workspace(place.existing()), "all", "127.0.0.1", port)


@app.command(hidden=True)
def serve(
    context: typer.Context,
    role: Literal["code", "webserver", "daemon"],
    home: HomeOption = None,
    host: str = "127.0.0.1",
    port: int = 3000,
    code: Annotated[str, typer.Option(help="The code server's host:port.")] = "127.0.0.1:4000",
) -> None:
    """Run one of the processes of docker-compose.yml."""
    from geostyle_dag.cli.server import serve
    from resources.workspace import Workspace

    with _home(context, home) as place:
        serve(Workspace(place.create()), role, host, port, code)


@app.command()
def status(context: typer.Context, home: HomeOption = None) -> None:
    """Show each city and catalog: size, last refresh (UTC), what is stale, what was rejected."""
    from geostyle_dag.cli.status import COLUMNS, status_notes, status_rows
    from resources.workspace import Workspace

    with _home(context, home) as place:
        workspace = Workspace(place.existing())
        show_table(COLUMNS, status_rows(workspace))
        for note in status_notes(workspace):
            say(note)


@app.command()
def doctor(context: typer.Context, home: HomeOption = None) -> None:
    """Check the devices, time each model, and estimate how long the pending photos will take."""
    from geostyle_dag.cli.doctor import show_diagnosis
    from resources.workspace import Workspace

    with _home(context, home) as place:
        show_diagnosis(Workspace(place.existing(), reporter=TerminalReporter()))


@app.command()
def prune(context: typer.Context, home: HomeOption = None) -> None:
    """Delete the cached downloads and model outputs of inputs that are gone."""
    from geostyle_dag.cli.prune import prune
    from resources.workspace import Workspace

    with _home(context, home) as place:
        pruned = prune(Workspace(place.existing()))
        say(f"Deleted {pruned.results:,} cached results and {pruned.downloads:,} downloads.")


@app.command()
def query(
    context: typer.Context,
    sql: Annotated[str, typer.Argument(help="A DuckDB query on the tables of docs/tables.md.")],
    home: HomeOption = None,
    output: Annotated[
        Path | None,
        typer.Option(
            "--output", "-o", help="A .csv or .parquet file to write; - for CSV on stdout."
        ),
    ] = None,
    rows: Annotated[int, typer.Option(min=0, help="The most rows to print.")] = 1000,
) -> None:
    """Print the result of a query, or write it as CSV or Parquet."""
    from geostyle_dag.cli.query import run_query

    with _home(context, home) as place:
        run_query(place, sql, output, rows)
