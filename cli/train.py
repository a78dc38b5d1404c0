"""``tvdiff-pyg train``."""

from pathlib import Path
from typing import Annotated, Any

import typer

from tvdiff_pyg.cli.options import (
    Assignments,
    Compile,
    Config,
    Data,
    Device,
    Json,
    Precision,
    gather_settings,
)
from tvdiff_pyg.cli.progress import showing_progress
from tvdiff_pyg.cli.reading import with_reading_options
from tvdiff_pyg.cli.results import show_result
from tvdiff_pyg.cli.torchrun import data_parallel, under_torchrun
from tvdiff_pyg.errors import SettingsError
from tvdiff_pyg.settings import resolve_config

_MODEL_PANEL = "Common model settings"


@data_parallel
@with_reading_options
def train(
    data: Data,
    model: Annotated[str | None, typer.Option(help="tvdiff, or another from `models`.")] = None,
    preset: Annotated[str | None, typer.Option(help="default, or paper.")] = None,
    protocol: Annotated[
        str | None,
        typer.Option(help="validation (the default), or paper: choose the epoch on test pairs."),
    ] = None,
    refit: Annotated[
        bool | None, typer.Option(help="Then train afresh on training plus validation pairs.")
    ] = None,
    deploy: Annotated[
        bool | None,
        typer.Option(
            help="Judge on the latest rows, then learn from every row. It is the default for your "
            "own data, unless a split or a test is named."
        ),
    ] = None,
    epochs: Annotated[int | None, typer.Option(help="The most epochs to train.")] = None,
    patience: Annotated[int | None, typer.Option(help="Epochs with no gain before a stop.")] = None,
    seed: Annotated[int | None, typer.Option(help="Seeds weights, batches and noise.")] = None,
    device: Device = None,
    matmul_precision: Precision = None,
    compile: Compile = None,
    out: Annotated[
        Path | None, typer.Option(metavar="RUN", help="The run folder. By default under runs/.")
    ] = None,
    config: Config = None,
    assignments: Assignments = None,
    dashboard: Annotated[
        bool, typer.Option("--dashboard", help="Train in the background and watch it.")
    ] = False,
    tensorboard: Annotated[
        bool | None, typer.Option("--tensorboard", help="Mirror the events to RUN/tensorboard.")
    ] = None,
    as_json: Json = False,
    hidden: Annotated[
        int | None, typer.Option(help="The model's width.", rich_help_panel=_MODEL_PANEL)
    ] = None,
    learning_rate: Annotated[
        float | None, typer.Option(help="The step size.", rich_help_panel=_MODEL_PANEL)
    ] = None,
    batch_size: Annotated[
        int | None, typer.Option(help="Rows in a step.", rich_help_panel=_MODEL_PANEL)
    ] = None,
    *,
    reading: dict[str, Any],
) -> None:
    """Train a model on DATA, measure it, and save it as a run folder."""
    values = gather_settings(
        config,
        assignments,
        model=model,
        preset=preset,
        protocol=protocol,
        refit=refit,
        deploy=deploy,
        epochs=epochs,
        patience=patience,
        seed=seed,
        device=device,
        matmul_precision=matmul_precision,
        compile=compile,
        tensorboard=tensorboard,
        hidden=hidden,
        learning_rate=learning_rate,
        batch_size=batch_size,
        **reading,
    )
    if dashboard:
        if as_json:
            raise SettingsError("--dashboard prints no result, so it does not go with --json.")
        if under_torchrun():
            raise SettingsError(
                "--dashboard does not go with torchrun. Run `tvdiff-pyg dashboard` beside it."
            )
        from tvdiff_pyg.tui import train_in_dashboard

        train_in_dashboard(data, values, out)
        return
    resolve_config(data, values)  # A bad setting is refused before torch is even loaded.

    from tvdiff_pyg import training

    with showing_progress() as show:
        folder = training.train(data, values, out, show)
    show_result(folder, folder.finished_result(), as_json)
