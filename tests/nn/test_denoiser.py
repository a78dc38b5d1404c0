import copy
import tempfile

import pytest
import torch
from torch.testing import assert_close
from torch_geometric.nn import SimpleConv

from tvdiff_pyg.nn import AnisotropicDenoiser, SparseMatrix


@pytest.mark.parametrize("sparse", [False, True])
@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
def test_autocast_stays_near_full_precision(sparse, dtype, random_rows, device):
    rows = random_rows(7, 12).to(device)
    denoiser = AnisotropicDenoiser(7, 12, hidden=16, time_dim=4, dropout=0).to(device)
    x = SparseMatrix.from_dense(rows) if sparse else rows
    call = (x, torch.arange(1, 8, device=device), rows.nonzero().t())
    with torch.autocast(device.type, dtype):
        scores = denoiser(*call)
    expected, weights = denoiser(*call), list(denoiser.parameters())
    assert scores.dtype == dtype
    assert_close(scores.float(), expected, atol=0.03, rtol=0.03)
    gradients = (torch.autograd.grad(y.float().mean(), weights) for y in (scores, expected))
    assert_close(*gradients, atol=0.003, rtol=0.03)


def test_a_copy_of_a_used_denoiser_gives_the_same_scores_and_learns_alone(random_rows):
    rows, denoiser = random_rows(7, 12), AnisotropicDenoiser(7, 12, 16, 4, dropout=0)
    call = (SparseMatrix.from_dense(rows), torch.arange(1, 8), rows.nonzero().t())
    denoiser(*call).sum().backward()
    twin, gradient = copy.deepcopy(denoiser), denoiser.table_weight.grad.clone()
    scores = twin(*copy.deepcopy(call))
    scores.sum().backward()
    assert torch.equal(scores, denoiser(*call))
    assert torch.equal(twin.table_weight.grad, gradient)
    assert torch.equal(denoiser.table_weight.grad, gradient)


def test_the_item_branch_and_its_layer_can_be_replaced(random_rows, monkeypatch, tmp_path):
    class Doubled(AnisotropicDenoiser):
        def item_branch(self, edge_index):
            return 2 * super().item_branch(edge_index)

    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))  # SimpleConv leaves a file there.
    rows, theirs = random_rows(7, 12), Doubled(7, 12, 16, 4, dropout=0)
    ours = AnisotropicDenoiser(7, 12, 16, 4, norm="right", dropout=0)
    ours.load_state_dict(theirs.state_dict())
    theirs.conv = SimpleConv("mean")
    call = (rows, torch.arange(1, 8), rows.nonzero().t())
    assert_close(theirs(*call), 2 * ours(*call))
