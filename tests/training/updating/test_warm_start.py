"""A grown model holds each old weight in the row of the same user or item."""

import pytest
import torch

from tvdiff_pyg.interactions import Interactions
from tvdiff_pyg.models import MODELS
from tvdiff_pyg.settings import model_info
from tvdiff_pyg.sparse import SparseMatrix

USERS, ITEMS = 9, 12


def built(name, pairs, shape, **settings):
    model = MODELS[name](
        Interactions(pairs.numpy(), shape), model_info(name).settings(hidden=4, **settings)
    )
    return model.eval()


@pytest.mark.parametrize(
    "name",
    ["tvdiff", "bpr-mf", "neumf", "lightgcn", "ddrm", "hdrm", "cdae", "multivae", "codigem"],
)
@torch.no_grad()
def test_old_users_score_old_items_as_before(name, random_rows):
    rows = SparseMatrix.from_dense(random_rows(USERS, ITEMS, 0.5))
    old = built(name, rows.edge_index, rows.shape)
    grown = built(name, rows.edge_index, (USERS + 2, ITEMS + 3))
    grown.warm_start(old)
    wider, users = (
        SparseMatrix.from_edge_index(rows.edge_index, (USERS, ITEMS + 3)),
        torch.arange(9),
    )
    torch.testing.assert_close(grown.scorer()(wider, users)[:, :ITEMS], old.scorer()(rows, users))


@torch.no_grad()
def test_diffrec_keeps_its_time_code_after_the_items(random_rows):
    pairs = random_rows(USERS, ITEMS).nonzero().t()
    old, grown = (built("diffrec", pairs, (USERS, items)) for items in (ITEMS, ITEMS + 3))
    grown.warm_start(old)
    assert torch.equal(grown.input.weight[:ITEMS], old.input.weight[:ITEMS])
    assert torch.equal(grown.input.weight[ITEMS + 3 :], old.input.weight[ITEMS:])


@torch.no_grad()
def test_the_spectral_start_is_not_added_again(random_rows):
    pairs = random_rows(USERS, ITEMS).nonzero().t()
    old, grown = (built("tvdiff", pairs, (USERS, ITEMS), spectral_init=1) for _ in range(2))
    grown.warm_start(old)
    grown.fit()
    torch.testing.assert_close(grown.state_dict(), old.state_dict())
