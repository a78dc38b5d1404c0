"""Showing events as they come: a live bar on a terminal, plain lines when piped."""

import shlex
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta

from rich import progress

from tvdiff_pyg.cli.console import err, note
from tvdiff_pyg.runs import EpochFinished, Event, Note, Progress, Started, Stopped


@contextmanager
def showing_progress(
    after_a_stop: str = "", doing: str = "Training"
) -> Iterator[Callable[[Event], None]]:
    """Yield an observer of a run's events. By default, a stopped run is said to be resumable."""
    bar = progress.Progress(
        progress.SpinnerColumn(),
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TimeElapsedColumn(),
        progress.TextColumn("{task.fields[left]}", markup=False),
        console=err,
        transient=True,
        disable=not err.is_terminal,
    )
    task = bar.add_task("Loading", total=None, left="")
    run = ""

    def show(event: Event) -> None:
        nonlocal run
        match event:
            case Started():
                run = event.folder
                note(f"{'Resuming' if event.resumed else doing} {run} on {event.device}")
            case Note():
                note(event.message, "dim")
                bar.update(task, description="Working", left="")
            case Progress():
                bar.update(task, description=_place(event), completed=event.step, total=event.steps)
            case EpochFinished():
                note(_epoch_line(event))
                bar.update(task, description=_place(event), left=_time_left(event))
            case Stopped():
                resume = f"Continue with: tvdiff-pyg resume {shlex.quote(run)}"
                note(f"Stopped. {after_a_stop or resume}")

    with bar:
        yield show


def _place(event: Progress | EpochFinished) -> str:
    names = [name for name in (event.phase, event.stage) if name != "train"]
    return " ".join([*names, f"epoch {event.epoch}/{event.epochs}"])


def _epoch_line(event: EpochFinished) -> str:
    parts = [_place(event), f"loss {event.losses['loss']:.4g}"]
    if event.metrics:
        recall, ndcg = event.metrics["recall@20"], event.metrics["ndcg@20"]
        mark = "*" if event.best_epoch == event.epoch else " "
        parts.append(f"{event.split} recall@20 {recall:.4f} ndcg@20 {ndcg:.4f}{mark}")
    if event.thermodynamics:
        parts.append(f"U {event.thermodynamics.energy:.2f} S {event.thermodynamics.entropy:.2f}")
    parts.append(f"{event.train_seconds + event.eval_seconds:.1f}s")
    return "  ".join(parts)


def _time_left(event: EpochFinished) -> str:
    left = timedelta(seconds=round(event.epochs_left * (event.train_seconds + event.eval_seconds)))
    return f"{left} left" + ("" if event.patience_left is None else " if nothing gains")
