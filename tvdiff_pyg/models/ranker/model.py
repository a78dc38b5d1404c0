"""The ranker with no denoiser: a first answer, with no epochs to wait for."""

from tvdiff_pyg.interactions import History
from tvdiff_pyg.models.base import Model, Scorer
from tvdiff_pyg.models.ranker.settings import INFO, SignalRankerSettings
from tvdiff_pyg.models.registry import register_model
from tvdiff_pyg.signals.content import Content
from tvdiff_pyg.signals.item_graph import ItemGraph


@register_model(INFO)
class SignalRanker(Model[SignalRankerSettings]):
    """A model that is all last stage: training fits the ranker, and the run folder keeps it."""

    def scorer(self) -> Scorer:
        """What it falls back to with too little data for a ranker: its first signal."""
        rows = self.interactions
        signal = Content(rows) if rows.cold_start else ItemGraph(rows)
        return lambda history, _: signal.catalogue_scores(History.of(history))[0].contiguous()
