"""Leaving a process group, and living inside one of the caller's."""

import json

import pytest
from torch import distributed

from tests.training.parallel.process import evaluate_in_own_group
from tvdiff_pyg.distributed import launch as launching
from tvdiff_pyg.distributed.group import LostPeerError


@pytest.fixture
def shutdown(monkeypatch):
    """The calls that end a group of one real rank. NCCL's ``destroy`` blocks unless aborted."""
    calls = []
    for name, owner in (
        ("abort", distributed.ProcessGroup),
        ("destroy_process_group", distributed),
    ):

        def record(*arguments, name=name, call=getattr(owner, name)):  # noqa: B008
            calls.append(name)
            call(*arguments)

        monkeypatch.setattr(owner, name, record)
    monkeypatch.setattr(launching, "rendezvous", lambda _: iter([(distributed.HashStore(), 0, 1)]))
    return calls


def test_a_group_that_lost_a_peer_is_aborted_before_it_is_destroyed(shutdown):
    def lose_a_peer():
        raise LostPeerError

    with pytest.raises(LostPeerError):
        launching.run_ranks(lose_a_peer, worker=None)
    assert shutdown == ["abort", "destroy_process_group"]


def test_a_group_that_ends_well_is_not_aborted(shutdown):
    assert launching.run_ranks(lambda: None, worker=None)
    assert shutdown == ["destroy_process_group"]


@pytest.mark.slow
def test_in_a_callers_group_each_rank_gets_its_own_figures(launch):
    """With torchmetrics installed, PyG's metrics would otherwise average over the ranks."""
    pytest.importorskip("torchmetrics")
    printed = launch(target=evaluate_in_own_group).finish().said("stdout")
    figures = [json.loads(text.splitlines()[-1]) for text in printed]
    assert [(own["recall@1"], own["coverage@1"]) for own in figures] == [(1, 0.25), (0, 0.25)]
