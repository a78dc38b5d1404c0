"""Items like a given one: by the cosine of their vectors, or else as a basket of that one item."""

from collections.abc import Iterator, Sequence

from torch import Tensor

from tvdiff_pyg.errors import ServingError
from tvdiff_pyg.evaluation.ranking import rows_per_block
from tvdiff_pyg.options import option
from tvdiff_pyg.serving.baskets import Event, histories_with
from tvdiff_pyg.serving.records import Neighbor, SimilarPair, warn
from tvdiff_pyg.serving.rules import Ranked, Rules, rank
from tvdiff_pyg.serving.served import ServedRun
from tvdiff_pyg.serving.vocabulary import Id
from tvdiff_pyg.sparse.blocks import spans
from tvdiff_pyg.text import counted, listed, quoted


def similar_items(run: ServedRun, item: Id, rules: Rules) -> list[Neighbor]:
    (ranked,) = neighbor_lists(run, [comparable_row(run, item)], [rules])
    return [
        Neighbor(place, run.items.ids[other], score, run.titles[other])
        for place, (other, score) in enumerate(ranked, 1)
    ]


def similar_to_each(run: ServedRun, rules: Rules) -> Iterator[SimilarPair]:
    """The request is checked at once; items are then compared a block at a time."""
    _require_likeness(run)
    ids, trained = run.items.ids, run.trained_items
    if untrained := [id_ for id_, is_trained in zip(ids, trained, strict=True) if not is_trained]:
        which = f"{counted(len(untrained), 'item')} ({listed(untrained)})"
        warn(f"Skipped {which} that the model learnt nothing about.")
    rows = [row for row, is_trained in enumerate(trained) if is_trained]
    lists = neighbor_lists(run, rows, [rules] * len(rows))
    return (
        SimilarPair(ids[row], place, ids[other], score, run.titles[other])
        for row, ranked in zip(rows, lists, strict=True)
        for place, (other, score) in enumerate(ranked, 1)
    )


def neighbor_lists(run: ServedRun, rows: Sequence[int], rules: Sequence[Rules]) -> Iterator[Ranked]:
    """Each item's list under its own rules, which must hide what is seen: the item itself."""
    if not rows:
        return
    for span in spans(len(rows), rows_per_block(run.histories)):
        block = list(rows[span])
        baskets = histories_with(run, [None] * len(block), [[Event(row)] for row in block])
        if run.vectors:
            scores = _cosines(run.vectors.items.detach(), run.item_lengths, block)
            # An item that only the ranker's signals know has a vector of zeros.
            if run.has_ranker and len(blank := (~scores.any(1)).nonzero().flatten()):
                scores[blank] = run.score(baskets.select(blank))
        else:
            scores = run.score(baskets)
        yield from rank(scores, baskets, rules[span])


def comparable_row(run: ServedRun, item: Id) -> int:
    """The row of an item that the model can compare with others."""
    _require_likeness(run)
    row = run.items.row(item)
    require_trained(run, row)
    return row


def require_trained(run: ServedRun, row: int) -> None:
    if not run.trained_items[row]:
        raise ServingError(
            f"The model learnt nothing about item {quoted(run.items.ids[row])}: none of its pairs "
            f"was used for training. Train with {option('split', 'none')} to learn from every "
            f"pair, or give the default model the items' features with {option('items')}."
        )


def _require_likeness(run: ServedRun) -> None:
    if not run.personalizes:
        raise ServingError(f"{run.title} cannot tell which items are alike. Train another model.")
    if not run.vectors:
        run.require_baskets("find similar items")


def _cosines(vectors: Tensor, lengths: Tensor, rows: list[int]) -> Tensor:
    directions = vectors[rows] / lengths[rows].unsqueeze(1)
    return (directions @ vectors.t()).div_(lengths).clamp_(-1, 1)
