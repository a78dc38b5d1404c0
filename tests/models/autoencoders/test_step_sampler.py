import pytest
import torch

from tvdiff_pyg.models.autoencoders.diffrec.step_sampler import StepSampler


def test_each_step_keeps_its_latest_losses(device):
    sampler, seen = StepSampler(3, memory=4).to(device), {1: [], 2: [], 3: []}
    for rows in (2, 30, 1, 5):
        t, losses = torch.randint(1, 4, (rows,)), torch.rand(rows)
        sampler.record(t.to(device), losses.to(device))
        for step, loss in zip(t.tolist(), losses.tolist(), strict=True):
            seen[step].append(loss)
    assert sampler.losses.sort().values.tolist() == [sorted(row[-4:]) for row in seen.values()]


def test_steps_are_uniform_until_every_memory_is_full(device):
    sampler = StepSampler(2, memory=2).to(device)
    sampler.record(torch.tensor([1, 1, 2]).to(device), torch.tensor([1.0, 7, 15]).to(device))
    assert sampler.probabilities().tolist() == [0.5, 0.5]

    sampler.record(torch.tensor([2]).to(device), torch.tensor([15.0]).to(device))
    expected = [0.999 * 0.25 + 0.0005, 0.999 * 0.75 + 0.0005]
    assert sampler.probabilities().tolist() == pytest.approx(expected)
    t, correction = sampler(20_000)
    assert float((t == 1).float().mean()) == pytest.approx(0.25, abs=0.01)
    assert float((correction * t).mean()) == pytest.approx(1.5, abs=0.01)


@pytest.mark.parametrize("loss", [0.0, float("nan"), float("inf")])
def test_losses_that_give_no_distribution_leave_it_uniform(loss):
    sampler = StepSampler(2, memory=1)
    sampler.record(torch.tensor([1, 2]), torch.full((2,), loss))
    assert sampler.probabilities().tolist() == [0.5, 0.5]
