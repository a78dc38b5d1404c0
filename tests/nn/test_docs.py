import re
from functools import partial
from pathlib import Path

import pytest
import torch
from torch.testing import assert_close
from torch_geometric.typing import WITH_PYG_LIB, WITH_TORCH_SPARSE


@pytest.mark.filterwarnings("ignore:Using 'NeighborSampler' without")
def test_the_layers_page_runs(monkeypatch):
    monkeypatch.setattr(torch, "compile", partial(torch.compile, backend="aot_eager"))
    torch.compiler.reset()
    page = (Path(__file__).parents[2] / "docs" / "layers.md").read_text("utf-8")
    can_sample, names = WITH_PYG_LIB or WITH_TORCH_SPARSE, {}
    for example in re.findall(r"```python\n(.*?)```", page, re.DOTALL):
        if can_sample or "NeighborLoader" not in example:
            exec(example, names)
    assert names["scores"].shape == (128, names["n"])
    assert names["denoiser"].table_weight.grad.any()
    if can_sample:
        seeds = names["seed_vectors"]
        assert_close(seeds, names["items"][-len(seeds) :])
