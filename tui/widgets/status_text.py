"""Describes a run's state, progress, time left and results in words."""

from collections.abc import Iterator
from pathlib import Path
from statistics import fmean

from rich.text import Text

from tvdiff_pyg.database.address import without_password
from tvdiff_pyg.runs import EpochFinished, Note, Progress, Result, Working
from tvdiff_pyg.runs.curves import measured_part, whole_figures
from tvdiff_pyg.text import counted
from tvdiff_pyg.tui import formatting
from tvdiff_pyg.tui.state.run import MAIN_METRIC, WatchedRun
from tvdiff_pyg.tui.state.train_process import reading_headway
from tvdiff_pyg.tui.themes import Palette

_RECENT_EPOCHS = 5


def state_badge(run: WatchedRun, palette: Palette) -> Text:
    """The state, with a symbol for those who cannot tell the colours apart."""
    symbol, colour = {
        "starting": ("◌", palette.good),
        "running": ("▶", palette.good),
        "stopping": ("◌", palette.warning),
        "stopped": ("‖", palette.warning),
        "finished": ("✓", palette.curve(0)),
        "failed": ("✗", palette.bad),
        "dead": ("?", palette.bad),
    }[run.state]
    return Text(f"{symbol} {run.state}", colour)


def model_and_data(run: WatchedRun) -> str:
    if run.config:
        return f"{run.config.title} on {Path(run.config.source).name}"
    return Path(without_password(run.request.source)).name if run.request else ""


def progress(run: WatchedRun) -> tuple[str, float] | None:
    """A long task's progress or an epoch's, in words and as a share of the task or of the cap."""
    event = run.history.last_event
    if run.state == "starting":
        return reading_headway(run.folder.path)
    if run.state == "running" and isinstance(event, Working) and not event.headway.is_finished:
        return f"{event.task}: {event.headway.words}", event.headway.share
    if run.state != "running" or not isinstance(event, Progress | EpochFinished):
        return None
    words = [word for word in (event.phase, event.stage) if word != "train"]
    words.append(f"epoch {event.epoch}/{event.epochs}")
    done: float = event.epoch
    if isinstance(event, Progress):
        words.append(f"· step {event.step}/{event.steps}")
        done += event.step / max(event.steps, 1) - 1
    return " ".join(words), done / max(event.epochs, 1)


def headline(run: WatchedRun) -> str:
    """What the run is doing, or how it ended and what can be done about it."""
    if run.reason:
        return run.reason
    if run.result:
        return _ending(run, run.result)
    if run.state == "running":
        event = run.history.last_event
        return event.message if isinstance(event, Note) else "Working…"
    if run.is_update and run.state in ("stopped", "dead"):
        return "This update did not finish. Give the same command again."
    return {
        "starting": "Loading the data…",
        "stopping": "Stopping after the current step…",
        "stopped": "Press r to resume." if run.manifest else "Cancelled. Press c to try again.",
        "dead": "The process ended without recording why. Press r to resume.",
    }.get(run.state, "")


def facts(run: WatchedRun) -> Iterator[tuple[str, str]]:
    """Labelled values, the most useful first, since a small screen has room for few."""
    stages = run.history.training_stages()
    last = run.history.last_epoch
    if run.result:
        yield from _results(run.result)
    elif last:
        recent = run.history.stages[last.phase, last.stage][-_RECENT_EPOCHS:]
        seconds = fmean(epoch.train_seconds + epoch.eval_seconds for epoch in recent)
        if run.state == "running" and last.epochs_left:
            yield "time left", _time_left(run, last, seconds)
        if last.patience_left is not None and run.config:
            yield "patience", f"{last.patience_left} of {run.config.training.patience} left"
        speed = last.pairs / max(fmean(epoch.train_seconds for epoch in recent), 1e-9)
        yield "speed", f"{formatting.count(speed)} pairs/s, {formatting.duration(seconds)}/epoch"
        yield "memory", _memory(last.memory_bytes, last.gpu_memory_bytes)
    if (whole := whole_figures(run.history.messages, run.result)) and run.config:
        split = "test" if run.config.training.protocol == "paper" else "validation"
        yield "with ranker", f"NDCG@20 {whole[MAIN_METRIC]:.4f} on {split}"
    if stages and (best := _best([*stages.values()][-1])):
        score = f"NDCG@20 {best.metrics[MAIN_METRIC]:.4f}"
        part = measured_part(run.config) if run.config else ""
        yield part or "chosen", f"{score} on {best.split}, epoch {best.epoch}"
    if run.manifest:
        data = run.manifest.data
        pairs = formatting.count(data.train_pairs)
        yield "data", f"{counted(data.users, 'user')}, {counted(data.items, 'item')}, {pairs} pairs"


def _ending(run: WatchedRun, result: Result) -> str:
    if result.update:
        figures = " The test figures are that run's, on the new rows." * bool(result.test)
        return f"Updated from {Path(result.update.parent).name}.{figures}"
    if run.last_epoch is None:
        ending = "Fitted in one step."
    elif result.stopped_early:
        ending = "Ran out of patience."
    else:
        ending = "Reached its cap (r raises it)."
    if result.protocol == "paper":
        return f"{ending} Chosen on test pairs."
    ending += " Refitted." * bool(result.refitted and run.last_epoch)
    return ending + " Then it learnt from every row." * result.deployed


def _results(result: Result) -> Iterator[tuple[str, str]]:
    for name, scores in (("test", result.test), ("popularity", result.popularity)):
        keys = [key for key in ("recall@20", MAIN_METRIC) if key in scores]
        if keys:
            yield (
                name,
                ", ".join(f"{formatting.metric_name(key)} {scores[key]:.4f}" for key in keys),
            )
    yield "trained in", formatting.duration(result.learning_seconds)
    yield "peak memory", _memory(result.peak_memory_bytes, result.peak_gpu_memory_bytes)


def _time_left(run: WatchedRun, last: EpochFinished, epoch_seconds: float) -> str:
    """From the time it takes if no epoch gains any more, to the time it takes to reach the cap."""
    event = run.history.last_event
    begun = event.step / max(event.steps, 1) if isinstance(event, Progress) else 0
    least, most = (
        formatting.duration(max(epochs - begun, 0) * epoch_seconds)
        for epochs in (last.epochs_left, last.epochs - last.epoch)
    )
    span = least if least == most else f"{least} to {most}"
    training = run.config and run.config.training
    follow = []
    if training and training.refit and last.phase == "train":
        follow.append("a refit")
    if training and training.deploy and last.phase != "deploy":
        follow.append("deploying")
    return f"{span}, then {' and '.join(follow)}" if follow else span


def _best(epochs: list[EpochFinished]) -> EpochFinished | None:
    chosen = epochs[-1].best_epoch
    return next(
        (e for e in reversed(epochs) if e.epoch == chosen and MAIN_METRIC in e.metrics), None
    )


def _memory(main: int, gpu: int | None) -> str:
    return formatting.memory(main) + ("" if gpu is None else f", GPU {formatting.memory(gpu)}")
