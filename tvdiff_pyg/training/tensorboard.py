"""Mirroring a run's events to TensorBoard."""

from tvdiff_pyg.extras import require_extra
from tvdiff_pyg.runs import EpochFinished, Event, Failed, Finished, RunFolder, Stopped


class TensorBoardMirror:
    """An observer that writes each epoch's figures to the run's ``tensorboard`` folder.

    It starts afresh from the log, so a resumed run shows no epoch twice.
    """

    def __init__(self, folder: RunFolder) -> None:
        require_extra("tensorboard", "tensorboard")
        from torch.utils.tensorboard import SummaryWriter

        path = folder.path / "tensorboard"
        for stale in path.glob("events.out.tfevents.*"):
            stale.unlink()
        self._writer = SummaryWriter(str(path), flush_secs=5)
        for event in folder.log.read():
            if isinstance(event, EpochFinished):
                self(event)

    def __call__(self, event: Event) -> None:
        if isinstance(event, EpochFinished):
            prefix = "".join(f"{name}-" for name in (event.phase, event.stage) if name != "train")
            groups = {
                "loss": event.active_losses,
                str(event.split): event.metrics,
                "thermodynamics": event.thermodynamics.model_dump() if event.thermodynamics else {},
                "seconds": {"train": event.train_seconds, "eval": event.eval_seconds},
            }
            for group, figures in groups.items():
                for name, value in figures.items():
                    tag = f"{prefix}{group}/{name}"
                    self._writer.add_scalar(tag, value, event.epoch, event.time)
        elif isinstance(event, Finished | Stopped | Failed):
            self._writer.close()
