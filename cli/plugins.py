"""``--plugin``, which every command takes."""

import inspect
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import wraps
from typing import Annotated, Any

import typer

from tvdiff_pyg.settings import model_info
from tvdiff_pyg.settings.plugins import (
    OUTSIDE_MODELS,
    OUTSIDE_SIGNALS,
    VARIABLE,
    load_all_plugins,
    load_named_plugins,
    named_plugins,
)

Plugins = Annotated[
    list[str] | None,
    typer.Option(
        "--plugin",
        metavar="FILE.py|MODULE",
        help=f"Import your own models, signals or metrics, as {VARIABLE} also does. Repeats.",
    ),
]


@contextmanager
def naming_plugins(plugins: Sequence[str] | None) -> Iterator[None]:
    """Add to ``TVDIFF_PLUGINS``, which child processes inherit."""
    before = os.environ.get(VARIABLE)
    os.environ[VARIABLE] = os.pathsep.join([*named_plugins(), *(plugins or ())])
    try:
        yield
    finally:
        if before is None:
            del os.environ[VARIABLE]
        else:
            os.environ[VARIABLE] = before


def with_plugins(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the flag, and load the plugins before it runs."""

    @wraps(command)
    def run(*, plugins: Plugins = None, **options: Any) -> None:
        with naming_plugins(plugins):
            # A plugin loads torch, so the dashboard leaves them to its child processes.
            if command.__name__ != "dashboard" and not options.get("dashboard"):
                load_named_plugins()
            command(**options)

    signature = inspect.signature(command)
    flag = inspect.Parameter("plugins", inspect.Parameter.KEYWORD_ONLY, default=None)
    parameters = [*signature.parameters.values(), flag.replace(annotation=Plugins)]
    run.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {**command.__annotations__, "plugins": Plugins}
    return run


def describe_plugins() -> None:
    """Tell the dashboard, as JSON, of each outside model and signal."""
    from tvdiff_pyg.tui.state.outside_models import DESCRIPTIONS, ModelDescription

    load_all_plugins()
    descriptions = [ModelDescription.of(model_info(name)) for name in OUTSIDE_MODELS]
    typer.echo(DESCRIPTIONS.dump_json((descriptions, [*OUTSIDE_SIGNALS])))
