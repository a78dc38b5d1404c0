"""Items like a given one."""

import torch
from torch import Tensor

from tvdiff_pyg.datasets.files.table import quoted
from tvdiff_pyg.errors import ServingError
from tvdiff_pyg.options import option
from tvdiff_pyg.serving.lists import ListBuilder
from tvdiff_pyg.serving.records import Neighbor
from tvdiff_pyg.serving.served import ServedRun
from tvdiff_pyg.serving.vocabulary import Id


def similar_items(run: ServedRun, item: Id, lists: ListBuilder) -> list[Neighbor]:
    """By the cosine of item vectors or, in a model without them, as a basket of that one item."""
    if not run.personalizes:
        raise ServingError("Popularity cannot tell which items are alike. Train another model.")
    row = run.items.row(item)
    if not run.trained_items[row]:
        raise ServingError(
            f"The model learnt nothing about item {quoted(run.items.ids[row])}: none of its pairs "
            f"was used for training. Train with {option('split', 'none')} to learn from every pair."
        )
    basket = run.basket_of([row])
    if run.vectors:
        scores = _cosines(run.vectors.items.detach(), row)
    else:
        run.require_baskets("find similar items")
        scores = run.score(basket)
    (ranked,) = lists.rank(scores, basket)
    return [
        Neighbor(rank, run.items.ids[other], score, run.titles[other])
        for rank, (other, score) in enumerate(ranked, 1)
    ]


def _cosines(vectors: Tensor, row: int) -> Tensor:
    lengths = torch.linalg.vector_norm(vectors, dim=1).clamp(min=1e-12)
    cosines: Tensor = vectors @ (vectors[row] / lengths[row]) / lengths
    return cosines.clamp(-1, 1).unsqueeze(0)
