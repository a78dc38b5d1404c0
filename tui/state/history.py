"""Everything a run has logged, kept up to date by reading only what is new."""

from collections.abc import Iterable

from tvdiff_pyg.runs import EpochFinished, Event, Progress, Started, Working
from tvdiff_pyg.runs.events import Phase
from tvdiff_pyg.runs.log import EventLog

_OVERLAP_BYTES = 4096


class RunHistory:
    """A run's events, sorted into what the dashboard shows."""

    def __init__(self, log: EventLog) -> None:
        self._log = log
        self.revision = 0
        """Grows whenever the epochs change, so that charts redraw only then."""
        self._reset()

    def _reset(self) -> None:
        self.stages: dict[tuple[Phase, str], list[EpochFinished]] = {}
        self.messages: list[Event] = []
        """The events that are neither epochs nor progress."""
        self.last_epoch: EpochFinished | None = None
        self.last_event: Event | None = None
        self.device: str | None = None
        self._offset = 0
        self.revision += 1

    def read_new_events(self) -> None:
        """Read the new lines, or all of them if the log was cut back."""
        # A resumed run cuts its log and appends anew, so length alone cannot reveal a cut.
        # Reading with an overlap does: the last event seen must still be there.
        events, offset = self._log.read_from(max(0, self._offset - _OVERLAP_BYTES))
        if self.last_event is not None:
            lines, seen = [e.model_dump_json() for e in events], self.last_event.model_dump_json()
            if seen in lines:
                events = events[lines.index(seen) + 1 :]
            else:
                self._reset()
                events, offset = self._log.read_from(0)
        self._offset = offset
        self._add(events)

    def _add(self, events: Iterable[Event]) -> None:
        for event in events:
            self.last_event = event
            if event.type == "epoch":
                self.stages.setdefault((event.phase, event.stage), []).append(event)
                self.last_epoch = event
                self.revision += 1
            elif not isinstance(event, Progress | Working):
                self.messages.append(event)
                if isinstance(event, Started):
                    self.device = event.device

    def training_stages(self) -> dict[str, list[EpochFinished]]:
        """The epochs of each stage before any refit, in order."""
        return {stage: epochs for (phase, stage), epochs in self.stages.items() if phase == "train"}
