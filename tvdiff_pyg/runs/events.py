"""Typed events: the only link between training and whatever displays it."""

import time
from typing import Annotated, Any, Literal, get_args

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter

from tvdiff_pyg.progress import Headway

Phase = Literal["train", "refit", "deploy"]
PHASES: tuple[Phase, ...] = get_args(Phase)
Split = Literal["validation", "test"]
Group = dict[str, int | float | None]
"""How many ``users`` a group has, and each of their metrics. With no users, those are None."""
TALLIED_LENGTH = 10
_MOST_BACKTESTS = 90


class Record(BaseModel):
    """Something saved in a run folder. Fields added by a later release are ignored."""

    model_config = ConfigDict(frozen=True, ser_json_inf_nan="strings")


class Thermodynamics(Record):
    """Means over a fixed sample of users. A delta is the model's value less the data's."""

    energy: float
    entropy: float
    free_energy: float
    delta_energy: float
    delta_entropy: float


class Update(Record):
    """What a run added to its parent."""

    parent: str
    rows: int
    seen_rows: int
    """Rows that the parent already had."""
    users: int
    items: int
    epochs: int
    """0 if the model has a closed form, or if there was nothing to learn."""
    learning_rate_share: float = 1


class Tally(Record):
    """How many of some users' test pairs were among the first ``TALLIED_LENGTH`` of their lists."""

    users: int
    pairs: int
    found: int
    baselines: dict[str, int]
    """What each baseline found, under its name in :class:`Result`."""
    margins: dict[str, float]
    """Half of the 95% interval of the lead over each baseline, paired over 2 or more users."""


class Backtest(Record):
    """A test in the plain counts that a report shows."""

    known_until: float | None
    """The time of the latest row that the lists knew."""
    groups: dict[str, Tally]
    """Of ``all`` users, the ``new`` ones and the ``returning`` ones."""


class Result(Record):
    """What a finished run achieved."""

    model: str
    protocol: Literal["validation", "paper"]
    best_epoch: int | None
    refitted: bool
    ranked: bool = False
    """Whether a ranker is the model's last stage."""
    signal_shares: dict[str, float] = {}
    """Each signal's share of the ranker's effects on validation users' lists. They sum to 1."""
    deployed: bool = False
    """Whether the served model then learnt from every row. The figures are from before that."""
    update: Update | None = None
    """Set by ``update``. The test pairs are then the new rows, and the figures the parent's."""
    validation: dict[str, float] = {}
    """The chosen weights' figures on the monitored validation users, before any refit."""
    test: dict[str, float] = {}
    """Figures over all test users, unless ``test_users`` is set. Empty with no test pairs."""
    cart: dict[str, float] = {}
    """With orders, the figures for the rest of a later order, given a part and its customer."""
    cart_alone: dict[str, float] = {}
    """Those of the same carts without their customers."""
    cart_baseline: dict[str, float] = {}
    """What the cosine of two items over orders scores on the same carts."""
    groups: dict[str, Group] = {}
    """The same figures for ``new`` users, who have no earlier pair, and for ``returning`` ones."""
    popularity: dict[str, float] = {}
    """What recommending the most popular items scores on the same test pairs."""
    recent_popularity: dict[str, float] = {}
    """With times, the same for the recent best sellers, whose fading is tuned on validation."""
    buy_again: dict[str, float] = {}
    """With repeats, the same for each user's own items, which the best sellers follow."""
    new_items: dict[str, int] = {}
    """With times, the test ``items`` that nobody had before, their ``pairs``, and ``hits@k``."""
    backtest: Backtest | None = None
    earlier_backtests: list[Backtest] = []
    """Those of the updates before this one, whose folders may be gone. The oldest is first."""
    thermodynamics: Thermodynamics | None = None
    chosen: dict[str, Any] = {}
    """Scoring settings that were chosen on the same pairs as the epoch."""
    stopped_early: bool = False
    train_seconds: float = 0
    """Fitting and training, without the refit, monitoring or checkpoints."""
    ranker_seconds: float = 0
    refit_seconds: float = 0
    deploy_seconds: float = 0
    test_seconds: float = 0
    peak_memory_bytes: int = 0
    peak_gpu_memory_bytes: int | None = None

    @property
    def daily_backtests(self) -> list[Backtest]:
        """Those of the latest updates up to this one."""
        own = [self.backtest] if self.update and self.backtest else []
        return [*self.earlier_backtests, *own][-_MOST_BACKTESTS:]

    @property
    def learning_seconds(self) -> float:
        """The time of every phase and of the ranker, without monitoring or testing."""
        return self.train_seconds + self.ranker_seconds + self.refit_seconds + self.deploy_seconds


class _Event(Record):
    time: float = Field(default_factory=time.time)


class Started(_Event):
    """A process took up the run, for the first time or to resume it."""

    type: Literal["started"] = "started"
    pid: int
    device: str
    resumed: bool = False
    folder: str = Field(default="", exclude=True)
    """For live observers alone: it is not logged, since a run folder may move."""


class Note(_Event):
    """Something to tell the user, such as the start of a slow step."""

    type: Literal["note"] = "note"
    message: str
    figures: dict[str, float] = {}
    """The monitored figures that it tells of: a ``baseline``'s, or else the whole model's."""
    baseline: str = ""


class Progress(_Event):
    """Where an epoch stands. Sent at most once a second."""

    type: Literal["progress"] = "progress"
    phase: Phase = "train"
    stage: str = "train"
    epoch: int
    epochs: int
    step: int
    steps: int


class Working(_Event):
    """Where any other long task stands, such as a part of the index. Sent at most once a second."""

    type: Literal["working"] = "working"
    task: str
    done: int
    total: int | None
    seconds: float
    """Since the task began."""

    @property
    def headway(self) -> Headway:
        return Headway(self.task, self.done, self.total, self.seconds)


class EpochFinished(_Event):
    """One epoch's figures. Epochs count from 1 within each stage of each phase."""

    type: Literal["epoch"] = "epoch"
    phase: Phase = "train"
    stage: str = "train"
    epoch: int
    epochs: int
    """The cap, or in a refit the exact number."""
    losses: dict[str, float]
    """``loss`` is what was minimised; the others are its terms."""
    split: Split | None = None
    """The pairs behind ``metrics``. None in a refit, or when nothing is held out."""
    metrics: dict[str, float] = {}
    thermodynamics: Thermodynamics | None = None
    best_epoch: int | None = None
    patience_left: int | None = None
    steps: int
    pairs: int
    """Training pairs in the graph, for throughput."""
    train_seconds: float
    eval_seconds: float = 0
    memory_bytes: int = 0
    gpu_memory_bytes: int | None = None

    @property
    def active_losses(self) -> dict[str, float]:
        """The ``losses`` that are worth drawing. A term that is switched off is logged as 0."""
        return {name: value for name, value in self.losses.items() if value or name == "loss"}

    @property
    def epochs_left(self) -> int:
        """How many epochs the stage still takes if none of them gains."""
        to_cap = self.epochs - self.epoch
        return to_cap if self.patience_left is None else min(to_cap, self.patience_left)


class Finished(_Event):
    """The run is complete."""

    type: Literal["finished"] = "finished"
    result: Result


class Stopped(_Event):
    """The run was interrupted, and can be resumed."""

    type: Literal["stopped"] = "stopped"


class Failed(_Event):
    """The run ended in an error."""

    type: Literal["failed"] = "failed"
    reason: str


Event = Started | Note | Progress | Working | EpochFinished | Finished | Stopped | Failed
EVENT: TypeAdapter[Event] = TypeAdapter(Annotated[Event, Field(discriminator="type")])
