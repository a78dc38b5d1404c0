"""Each test user's own figures, from which comparisons get their intervals and their groups."""

import torch
from torch import Tensor

from tvdiff_pyg.evaluation.metrics import CUTOFFS, Lists
from tvdiff_pyg.evaluation.ranking import NO_ITEM

HEAD_SHARE = 0.2
_K = max(CUTOFFS)


def user_figures(lists: Lists, known_users: int) -> dict[str, Tensor]:
    """A value for each user. It is NaN where there is nothing to take a mean of."""
    figures: dict[str, Tensor] = {}
    for k in CUTOFFS:
        figures |= lists.per_user(k) | _by_rank(lists, k)
        figures[f"mean_popularity@{k}"] = _list_mean(lists, lists.popularity, k)

    in_tail = long_tail(lists.popularity)
    share_of_users = lists.popularity.clamp(min=1) / max(known_users, 1)
    return figures | {
        f"novelty@{_K}": _list_mean(lists, -share_of_users.log2(), _K),
        f"long_tail@{_K}": _list_mean(lists, in_tail, _K),
        f"head_recall@{_K}": _recall_among(lists, ~in_tail),
        f"tail_recall@{_K}": _recall_among(lists, in_tail),
    }


def long_tail(popularity: Tensor) -> Tensor:
    """All but the most popular fifth of the items. Items that tie across the border are in it."""
    head = int(HEAD_SHARE * len(popularity))
    return popularity <= popularity.kthvalue(len(popularity) - head).values


def _by_rank(lists: Lists, k: int) -> dict[str, Tensor]:
    hits = lists.hits[:, :k].double()
    rank = torch.arange(1, hits.size(1) + 1)
    return {
        f"precision@{k}": hits.sum(1) / k,
        f"hit_rate@{k}": hits.amax(1),
        f"map@{k}": (hits * hits.cumsum(1) / rank).sum(1) / lists.wanted.degree.clamp(max=k),
        f"mrr@{k}": (hits / rank).amax(1),
    }


def _list_mean(lists: Lists, by_item: Tensor, k: int) -> Tensor:
    items = lists.items[:, :k]
    return by_item.double()[items].masked_fill(items == NO_ITEM, torch.nan).nanmean(1)


def _recall_among(lists: Lists, is_member: Tensor) -> Tensor:
    """The share of a user's wanted items of one group that their list holds."""
    found = (lists.hits & is_member[lists.items])[:, :_K].sum(1)
    wanted = lists.wanted.row[is_member[lists.wanted.col]].bincount(minlength=len(found))
    return found.double() / wanted
