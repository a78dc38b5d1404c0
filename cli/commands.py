"""The table of commands, and how a failure reaches the user."""

from importlib import import_module
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from tvdiff_pyg import __version__
from tvdiff_pyg.cli.console import escape_what_cannot_be_encoded, note, out
from tvdiff_pyg.cli.plugins import Plugins, describe_plugins, naming_plugins, with_plugins
from tvdiff_pyg.cli.task_bar import showing_tasks
from tvdiff_pyg.errors import TVDiffError
from tvdiff_pyg.options import spelling_flags

# Each command is the function of that name, in the module of that name.
_PANELS = {
    "Train": ("train", "resume", "update", "forget", "evaluate", "trim", "upgrade"),
    "Serve": (
        "recommend",
        "similar",
        "together",
        "score",
        "audience",
        "explain",
        "export",
        "serve",
    ),
    "Watch": ("dashboard", "plot", "report"),
    "Experiment": ("compare", "tune", "reproduce", "split"),
    "Look up": ("inspect", "datasets", "models"),
}


class _Commands(TyperGroup):
    def main(self, *args: Any, **kwargs: Any) -> Any:
        escape_what_cannot_be_encoded()
        return super().main(*args, **kwargs)

    def invoke(self, ctx: Any) -> Any:
        try:
            with spelling_flags(), showing_tasks():
                return super().invoke(ctx)
        except (TVDiffError, OSError) as error:
            if isinstance(error, BrokenPipeError):
                raise  # Typer ends quietly when a reader such as `head` has had enough.
            note(f"Error: {error}", style="red")
            raise typer.Exit(1) from None


def _show_version(asked: bool) -> None:
    if asked:
        out.print(__version__)
        raise typer.Exit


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


def make_app(wanted: str = "") -> typer.Typer:
    """The command line. If ``wanted`` names a command it has that alone, and so starts sooner."""
    app = typer.Typer(cls=_Commands, no_args_is_help=True, pretty_exceptions_enable=False)
    app.callback()(_root)
    panels = {name: panel for panel, names in _PANELS.items() for name in names}
    for name in [wanted] if wanted in panels else panels:
        app.command(rich_help_panel=panels[name])(with_plugins(_command(name)))
    if wanted not in panels:
        app.command(hidden=True)(_command("lookup"))
        app.command(hidden=True)(describe_plugins)
    return app


def _command(name: str) -> Any:
    return getattr(import_module(f"tvdiff_pyg.cli.{name}"), name)
