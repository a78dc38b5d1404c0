import pytest
import torch
from torch.testing import assert_close

from tvdiff_pyg.sparse.topk import largest


@pytest.mark.parametrize("width", [30, 5003])
def test_largest_is_topk(width, device):
    scores = torch.randn(9, width, device=device)
    scores[0, -1] = 9  # Past the last whole run.
    assert_close(largest(scores, 20), tuple(scores.topk(20)))
