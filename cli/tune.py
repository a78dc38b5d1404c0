"""``tvdiff-pyg tune``."""

import shlex
from pathlib import Path
from typing import Annotated, Any

import typer

from tvdiff_pyg.cli.console import note, print_json, simple_table
from tvdiff_pyg.cli.console import out as console
from tvdiff_pyg.cli.experiment import Budget, Epochs
from tvdiff_pyg.cli.options import Assignments, Config, Data, Device, Json, gather_settings
from tvdiff_pyg.cli.reading import with_reading_options
from tvdiff_pyg.extras import require_extra
from tvdiff_pyg.settings import resolve_config
from tvdiff_pyg.settings.plugins import plugin_flags
from tvdiff_pyg.text import plain


@with_reading_options
def tune(
    data: Data,
    model: Annotated[str | None, typer.Option(help="tvdiff, or another from `models`.")] = None,
    trials: Annotated[int, typer.Option(min=1, help="Trials, with any earlier ones.")] = 30,
    metric: Annotated[str, typer.Option(help="The validation figure to maximise.")] = "ndcg@20",
    budget: Budget = None,
    preset: Annotated[str | None, typer.Option(help="The first trial: default, or paper.")] = None,
    epochs: Epochs = None,
    seed: Annotated[int | None, typer.Option(help="Seeds the search and the training.")] = None,
    device: Device = None,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE.toml", help="By default under experiments/.")
    ] = None,
    config: Config = None,
    assignments: Assignments = None,
    as_json: Json = False,
    *,
    reading: dict[str, Any],
) -> None:
    """Search a model's settings on validation pairs. A setting that you give stays fixed."""
    require_extra("optuna", "tune")
    flags = {"model": model, "preset": preset, "epochs": epochs, "seed": seed, "device": device}
    values = gather_settings(config, assignments, **flags, **reading)
    draft = resolve_config(data, values)
    from tvdiff_pyg.experiments import tuning
    from tvdiff_pyg.experiments.reports.tables import heading

    tuned = tuning.tune(data, values, trials, budget, out, note, metric.lower())
    if as_json:
        print_json(tuned.model_dump(mode="json"))
        return
    table = simple_table("Setting", numeric=("Chosen value",))
    for name, value in tuned.settings.items():
        table.add_row(name, f"{value:.4g}" if isinstance(value, float) else str(value))
    start = "failed" if tuned.preset_score is None else f"scores {tuned.preset_score:.4f}"
    counts = ", ".join(f"{count} {state}" for state, count in tuned.trials.items())
    command = shlex.join(
        ["tvdiff-pyg", "train", draft.source, *plugin_flags(), "--config", tuned.config]
    )
    console.print(table)
    score = f"{heading(tuned.metric)} {tuned.best_score:.4f}"
    console.print(f"\n{plain(draft.title)}: validation {score}; the preset {start}.")
    console.print(f"Trials: {counts}.\nTrain with: {plain(command)}", soft_wrap=True)
