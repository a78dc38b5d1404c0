"""The ranker with no denoiser: a first answer, with no epochs to wait for."""

from tvdiff_pyg.models.base import Model, Scorer
from tvdiff_pyg.models.ranker.settings import INFO, SignalRankerSettings
from tvdiff_pyg.models.registry import register_model
from tvdiff_pyg.ranking.blend import Blend
from tvdiff_pyg.sparse.filters import filter_rows, item_product, to_signal


@register_model(INFO)
class SignalRanker(Model[SignalRankerSettings]):
    """A model that is all last stage: training fits the ranker, and the run folder keeps it."""

    has_denoiser = False

    def blend(self) -> Blend:
        """With too little data for a ranker, it is the graph filter alone."""
        return Blend(filter_weight=1)

    def scorer(self) -> Scorer:
        """One hop of the whole item graph, of which a run reports the energy and the entropy."""
        graph = self.graph.normalized(0.5, 0.5)
        return lambda history, _: filter_rows(lambda x: item_product(graph, to_signal(x)), history)
