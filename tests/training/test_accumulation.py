"""Batches that do not fit in a GPU's memory."""

import pytest
import torch

from tvdiff_pyg.models import Stage, TVDiff
from tvdiff_pyg.shard import Shard
from tvdiff_pyg.training.accumulation import GradientAccumulator


def cramped_stage(reduction, most_rows):
    """Least squares, whose backward pass runs out of memory after writing some gradient."""
    weight = torch.nn.Parameter(torch.tensor([1.0, -2]))

    def loss(rows):
        errors = (rows @ weight).square()
        if len(rows) > most_rows:
            errors.sum().backward()
            raise torch.OutOfMemoryError("CUDA out of memory")
        return {"loss": errors.sum() if reduction == "sum" else errors.mean()}

    return weight, Stage(list, loss, torch.optim.SGD([weight], lr=0.01))


@pytest.mark.parametrize("reduction", ["mean", "sum"])
def test_micro_batches_make_the_whole_batchs_update(reduction):
    batch, notes = torch.randn(11, 2), []
    (expected, roomy), (weight, cramped) = cramped_stage(reduction, 11), cramped_stage(reduction, 3)
    accumulate = GradientAccumulator(reduction, notes.append)
    for _ in range(2):
        torch.testing.assert_close(cramped.step(batch, accumulate), roomy.step(batch))
        torch.testing.assert_close(weight, expected)
    assert [note.message[-15:] for note in notes] == ["2 micro-batches", "4 micro-batches"]


@pytest.mark.parametrize(("reduction", "most_rows"), [(None, 3), ("mean", 0)])
def test_what_micro_batches_cannot_cure_is_raised(reduction, most_rows):
    weight, stage = cramped_stage(reduction, most_rows)
    with pytest.raises(torch.OutOfMemoryError):
        stage.step(torch.randn(11, 2), GradientAccumulator(reduction))
    assert weight.tolist() == [1, -2]


@pytest.mark.parametrize("reduction", ["mean", "sum"])
@pytest.mark.parametrize("rows", [2, 11])
def test_the_shards_micro_batches_sum_to_the_whole_batchs_gradient(reduction, rows):
    batch = torch.randn(rows, 2)
    (expected, whole), (weight, stage) = (cramped_stage(reduction, rows) for _ in range(2))
    loss = 0
    for index in range(3):
        with Shard(index, 3).as_current():
            loss += GradientAccumulator(reduction, micro_batches=2)(stage, batch)["loss"]
    torch.testing.assert_close(loss, whole.backward(batch)["loss"])
    torch.testing.assert_close(weight.grad, expected.grad)


def test_a_run_that_is_short_of_memory_says_so_and_still_learns(run, monkeypatch):
    roomy_loss = TVDiff.loss

    def loss(model, batch):
        if len(batch) > 10:
            raise torch.OutOfMemoryError("CUDA out of memory")
        return roomy_loss(model, batch)

    monkeypatch.setattr(TVDiff, "loss", loss)
    folder = run()
    assert any("4 micro-batches" in e.message for e in folder.log.read() if e.type == "note")
    assert folder.result().test["ndcg@20"] > 1.5 * folder.result().popularity["ndcg@20"]
