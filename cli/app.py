"""The table of commands, and how a failure reaches the user."""

from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from tvdiff_pyg import __version__
from tvdiff_pyg.cli.audience import audience
from tvdiff_pyg.cli.compare import compare
from tvdiff_pyg.cli.console import escape_what_cannot_be_encoded, note, out
from tvdiff_pyg.cli.dashboard import dashboard
from tvdiff_pyg.cli.datasets import datasets
from tvdiff_pyg.cli.evaluate import evaluate
from tvdiff_pyg.cli.explain import explain
from tvdiff_pyg.cli.export import export
from tvdiff_pyg.cli.inspect import inspect
from tvdiff_pyg.cli.lookup import lookup
from tvdiff_pyg.cli.models import models
from tvdiff_pyg.cli.plot import plot
from tvdiff_pyg.cli.plugins import Plugins, describe_plugins, naming_plugins, with_plugins
from tvdiff_pyg.cli.recommend import recommend
from tvdiff_pyg.cli.reproduce import reproduce
from tvdiff_pyg.cli.resume import resume
from tvdiff_pyg.cli.score import score
from tvdiff_pyg.cli.serve import serve
from tvdiff_pyg.cli.similar import similar
from tvdiff_pyg.cli.train import train
from tvdiff_pyg.cli.trim import trim
from tvdiff_pyg.cli.tune import tune
from tvdiff_pyg.cli.update import update
from tvdiff_pyg.errors import TVDiffError
from tvdiff_pyg.options import spelling_flags


class _Commands(TyperGroup):
    def main(self, *args: Any, **kwargs: Any) -> Any:
        escape_what_cannot_be_encoded()
        return super().main(*args, **kwargs)

    def invoke(self, ctx: Any) -> Any:
        try:
            with spelling_flags():
                return super().invoke(ctx)
        except (TVDiffError, OSError) as error:
            if isinstance(error, BrokenPipeError):
                raise  # Typer ends quietly when a reader such as `head` has had enough.
            note(f"Error: {error}", style="red")
            raise typer.Exit(1) from None


app = typer.Typer(cls=_Commands, no_args_is_help=True, pretty_exceptions_enable=False)


def _show_version(asked: bool) -> None:
    if asked:
        out.print(__version__)
        raise typer.Exit


@app.callback()
def _root(
    context: typer.Context,
    plugins: Plugins = None,
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Train, compare and serve recommenders. Start with: tvdiff-pyg train demo"""
    context.with_resource(naming_plugins(plugins))


_PANELS: dict[str, tuple[Any, ...]] = {
    "Train": (train, resume, update, evaluate, trim),
    "Serve": (recommend, similar, score, audience, explain, export, serve),
    "Watch": (dashboard, plot),
    "Experiment": (compare, tune, reproduce),
    "Look up": (inspect, datasets, models),
}
for _panel, _commands in _PANELS.items():
    for _command in _commands:
        app.command(rich_help_panel=_panel)(with_plugins(_command))
app.command(hidden=True)(lookup)
app.command(hidden=True)(describe_plugins)
