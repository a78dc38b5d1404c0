"""TIFU-KNN and V-SKNN against plain dense versions."""

import numpy as np
import pytest
import torch
from torch.testing import assert_close

from tvdiff_pyg.interactions import Interactions
from tvdiff_pyg.models import TIFUKNN, VSKNN

USERS, ITEMS = 14, 30
_chance = np.random.default_rng(0)
BASKETS = [
    [_chance.choice(ITEMS, _chance.integers(2, 6), replace=False) for _ in range(1 + user % 8)]
    for user in range(USERS)
]


def rows_of(baskets):
    rows = [
        (u, i, n) for u, own in enumerate(baskets) for n, items in enumerate(own) for i in items
    ]
    user, item, order = np.array(rows, np.int32).T
    pairs = np.stack([user, item])
    return Interactions(pairs, (USERS, ITEMS), order_key=order.copy(), ordered=True, repeats=True)


def tifu_vector(baskets, groups=3, basket_decay=0.8, group_decay=0.6):
    vectors = [np.isin(range(ITEMS), b) * basket_decay**n for n, b in enumerate(baskets[::-1])]
    means = [part.mean(0) for part in np.array_split(vectors, min(groups, len(vectors)))][::-1]
    return np.mean([mean * group_decay ** (groups - 1 - n) for n, mean in enumerate(means)], 0)


@pytest.mark.parametrize("asked", ["users", "one more basket", "carts"])
def test_tifu_knn(asked, device):
    values = {"neighbors": 4, "groups": 3, "basket_decay": 0.8, "group_decay": 0.6}
    settings = TIFUKNN.settings_class(own_weight=0.7, **values)
    scorer = TIFUKNN(rows_of(BASKETS), settings).to(device).scorer()
    baskets = {
        "users": BASKETS,
        "one more basket": [[*own, [0, 1, 2]] for own in BASKETS],
        "carts": [own[:1] for own in BASKETS],
    }[asked]
    known, expected = np.array([*map(tifu_vector, BASKETS)]), []
    for own in map(tifu_vector, baskets):
        nearest = np.linalg.norm(known - own, axis=1).argsort()[:4]
        expected.append(0.7 * own + 0.3 * known[nearest].mean(0))
    users = None if asked == "carts" else torch.arange(USERS, device=device)
    scores = scorer(rows_of(baskets).to(device).history, users)
    assert_close(scores.cpu(), torch.tensor(np.array(expected)).float())


@pytest.mark.parametrize(("sample", "neighbors"), [(100, 100), (9, 4)])
def test_vsknn(sample, neighbors, device):
    values = {"position_power": 1.7, "match_power": 0.5, "idf_weight": 2, "latest_items": 3}
    settings = VSKNN.settings_class(sample=sample, neighbors=neighbors, **values)
    sessions = np.array([np.isin(range(ITEMS), b) for own in BASKETS for b in own][::-1])
    clicks = [own[:1] for own in BASKETS]
    expected = np.zeros((USERS, ITEMS))
    for scores, (items,) in zip(expected, clicks, strict=True):
        items = items[-3:]
        shared = sessions[:, items]
        similarity = shared @ (np.arange(1, len(items) + 1) / len(items)) ** 1.7 / len(items)
        for one in sorted(np.flatnonzero(similarity)[:sample], key=lambda n: -similarity[n])[
            :neighbors
        ]:
            scores += sessions[one] * similarity[one] / (1 + shared[one, ::-1].argmax()) ** 0.5
    expected *= 1 + 2 * np.log(len(sessions) / sessions.sum(0).clip(min=1))
    scorer = VSKNN(rows_of(BASKETS), settings).to(device).scorer()
    scores = scorer(rows_of(clicks).to(device).history, None)
    assert_close(scores.cpu(), torch.tensor(expected).float())
