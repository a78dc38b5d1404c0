"""Measuring a model as it trains, on a fixed sample of users."""

from typing import Any

from tvdiff_pyg.evaluation.carts import cart_lists
from tvdiff_pyg.evaluation.metrics import Lists, sample_users
from tvdiff_pyg.evaluation.ranking import make_scorer, with_popularity_fallback
from tvdiff_pyg.evaluation.thermodynamics import THERMODYNAMICS_USERS, user_thermodynamics
from tvdiff_pyg.models import Model, Scorer
from tvdiff_pyg.models.last_stage import pipeline_of
from tvdiff_pyg.ranking.index import Index
from tvdiff_pyg.ranking.pipeline import Pipeline
from tvdiff_pyg.ranking.questions import Questions, next_items, open_orders
from tvdiff_pyg.runs import Thermodynamics
from tvdiff_pyg.runs.events import Split
from tvdiff_pyg.settings import RunConfig, model_info
from tvdiff_pyg.settings.ranker import RankerSettings
from tvdiff_pyg.storage.run_data import RunData
from tvdiff_pyg.training.search import climb

DECIDING_METRIC = "ndcg@20"


class Monitor:
    """Holds the only held-out pairs that training may look at: those of the protocol.

    Attributes:
        split: Which pairs those are, or None when nothing is held out.
    """

    def __init__(self, data: RunData, config: RunConfig) -> None:
        on_test = config.training.protocol == "paper"
        self._window = data.test_window if on_test else data.validation_window
        self._rows, self._seed = data.train_rows, config.data.split_seed
        self._indexes: dict[bool, Index] = {}
        self._users = sample_users(self._window.future, config.training.monitor_users, self._seed)
        self.split: Split | None = None
        if len(self._users):
            self.split = "test" if on_test else "validation"
        # Where nobody comes back, as in a log of sessions, only a cart tells models apart.
        self._carts: Questions | None = None
        nobody_returns = not self._window.past.used()[0][self._window.wanted.user].any()
        if nobody_returns and model_info(config.model).serves_baskets:
            carts = open_orders(self._window, config.training.monitor_users, self._seed)
            self._carts = carts if len(carts.users) else None

    def metrics(
        self, scorer: Scorer | Pipeline, scores_empty_history: bool = False
    ) -> dict[str, float]:
        if self.split is None:
            return {}
        if self._carts:
            return cart_lists(scorer, self._window, self._carts).metrics()
        if not (scores_empty_history or isinstance(scorer, Pipeline)):
            scorer = with_popularity_fallback(scorer, self._rows.history)
        return Lists.for_window(scorer, self._window, users=self._users).metrics()

    def measure(self, model: Model[Any], scorer: Scorer | None = None) -> dict[str, float]:
        """The model's figures in its blend, if it has one, or else those of its own ``scorer``."""
        if self.split and (blend := model.blend()):
            return self.metrics(pipeline_of(model, self.index_for(model.settings), blend))
        return self.metrics(scorer or make_scorer(model), model.scores_empty_history)

    def index_for(self, settings: RankerSettings) -> Index:
        """That of the training rows, built once. A ranker's has more signals than a blend's."""
        if settings.ranker not in self._indexes:
            self._indexes = {settings.ranker: Index.build(self._rows, settings)}
        return self._indexes[settings.ranker]

    def questions(self) -> Questions:
        """The monitored users' or orders', as a pipeline is asked them."""
        return self._carts or next_items(self._window, len(self._users), seed=0)

    def thermodynamics(self, model: Model[Any], scorer: Scorer) -> Thermodynamics:
        histories = self._rows.history
        users = sample_users(histories, THERMODYNAMICS_USERS, self._seed)
        return user_thermodynamics(model, scorer, histories, users).mean(model.temperature)

    def choose_scoring(self, model: Model[Any]) -> dict[str, Any]:
        """Settle the model's scoring choices on the monitored pairs."""
        if self.split is None:
            return {}

        def score(values: dict[str, Any]) -> float:
            model.choose(values)
            return self.measure(model)[DECIDING_METRIC]

        choices = model.scoring_choices()
        start = {name: getattr(model.settings, name) for name in choices}
        chosen = climb(score, start, choices, model.choices_interact)
        model.choose(chosen)
        return chosen
