"""The model's own loss, on padded batches."""

from dataclasses import fields, replace

from torch import Tensor

from tvdiff_pyg.interactions import History
from tvdiff_pyg.models.tvdiff.paper import PaperTVDiff
from tvdiff_pyg.models.tvdiff.prefixes import Prefixes
from tvdiff_pyg.models.tvdiff.settings import TVDiffSettings
from tvdiff_pyg.models.tvdiff.static.batch_shape import NO_EXAMPLE, BatchShape
from tvdiff_pyg.models.tvdiff.static.sampler import StaticSampler
from tvdiff_pyg.models.tvdiff.static.slots import Slots
from tvdiff_pyg.sparse import SparseMatrix


class PaddedLoss:
    """A model's loss, for batches that come from :meth:`BatchShape.pad`.

    Only the selection of rows and the sampler differ. A padding row has a zero vector and entries
    of value 0, so it adds nothing to any term.
    """

    def __init__(self, model: PaperTVDiff[TVDiffSettings], ordered: bool) -> None:
        self._model, self._prefixes, s, graph = model, None, model.settings, model.graph
        if ordered:
            history = model.interactions.history
            self._prefixes = _PaddedPrefixes(history, s.order_steps, s.order_horizon)
            degree = self._prefixes.lengths
        else:
            degree = graph.degree[graph.row] if s.entropy == "bpr" else graph.degree
        self.shape = BatchShape.of(degree.cpu(), model.batches())
        self.sampler = StaticSampler(model.sampler, [self.shape.heavy, self.shape.light])

    def __call__(self, batch: Tensor) -> dict[str, Tensor]:
        is_example = batch != NO_EXAMPLE
        found = self._model.predict(*self._rows(batch.clamp(min=0), is_example))
        target = found.target.with_value(found.target.value * is_example[found.target.row])
        found = found._replace(users=found.users * is_example.unsqueeze(1), target=target)
        share = is_example.sum() / len(batch)  # Each term is a mean over the rows.
        terms = self._model.free_energy(found, self.sampler)
        return {name: term / share for name, term in terms.items()}

    def _rows(self, batch: Tensor, is_example: Tensor) -> tuple[SparseMatrix, Tensor | None]:
        if self._prefixes is not None:
            return self._prefixes.padded(batch, self.shape.entries)
        graph, users, positives = self._model.graph, batch, None
        if self._model.settings.entropy == "bpr":
            users, positives = graph.row[batch], graph.col[batch]
        slots = Slots.of(graph.degree[users] * is_example, self.shape.entries)
        places = slots.places(graph.layout.rowptr[users])
        columns = {field.name: getattr(graph, field.name)[places] for field in fields(graph)[1:]}
        layout = slots.layout(graph.col[places], graph.shape[1])
        return replace(graph, layout=layout, **columns), positives


class _PaddedPrefixes(Prefixes):
    """Padding rows ask for the prefix before the very first item, which is empty."""

    def __init__(self, histories: History, length: int, horizon: int) -> None:
        super().__init__(histories, length, horizon)
        device = self._item.device
        self.lengths, self._after = self.lengths.to(device), self._after.to(device)

    def padded(self, batch: Tensor, entries: int) -> tuple[History, Tensor]:
        slots = Slots.of(self.lengths[batch], entries)
        places = slots.places(batch - 1, step=-1)
        layout = slots.layout(self._item[places], self._num_items)
        return self._history(layout, places, slots.rank * slots.used), self._targets(batch)
