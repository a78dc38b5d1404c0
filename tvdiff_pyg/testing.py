"""The contract that every model keeps, as checks for a model's own tests."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import torch
from torch import Tensor
from torch_geometric.data import HeteroData

from tvdiff_pyg.datasets.graph import build_graph
from tvdiff_pyg.evaluation.ranking import NO_ITEM, rank_unseen
from tvdiff_pyg.runs import EpochFinished, Event, Result
from tvdiff_pyg.settings import model_info
from tvdiff_pyg.storage.trained import TrainedRun
from tvdiff_pyg.training import resume, train

__all__ = ["check_model"]

_USERS, _ITEMS, _SHELVES = 120, 60, 6
_EMPTY_USER, _FULL_USER = 0, 1
_LEAST_NDCG = 0.25  # About twice that of a random order.


def check_model(
    name: str, settings: Mapping[str, Any] | None = None, *, personalized: bool = True
) -> Result:
    """Train a registered model on a tiny graph, and check all that the library relies on.

    The model must learn a planted pattern, give the same figures after loading, score a row alike
    in any block, cope with odd users, and repeat under a seed even when it is interrupted.

    Args:
        name: The model's registered name.
        settings: Flat settings that suit 120 users and 60 items. By default, training takes at
            most 12 epochs, on the CPU.
        personalized: Whether the model must learn the pattern, which one list for all cannot.

    Returns:
        The model's result on that graph.

    Raises:
        AssertionError: The model breaks the contract, in the way that the message says.
    """
    values = {"device": "cpu", "epochs": 12, **(settings or {}), "model": name}
    with TemporaryDirectory() as folder:
        run = train(_planted_graph(), {"checkpoint_seconds": 600, **values}, Path(folder, "run"))
        result, trained = run.finished_result(), TrainedRun.load(run.path, values["device"])
        if personalized:
            _check_learning(result)
        _check_loading(trained, result)
        _check_scores(trained)
        _check_lists(trained)
        # A GPU adds in no fixed order, so only the CPU repeats to the bit.
        _check_repeating(values | {"epochs": 2, "device": "cpu"}, Path(folder))
    return result


def _planted_graph() -> HeteroData:
    """Each user likes one shelf of items. One user has no item, and one has every item."""
    liked = torch.arange(_USERS)[:, None] % _SHELVES == torch.arange(_ITEMS) % _SHELVES
    draw = torch.rand(_USERS, _ITEMS, generator=torch.Generator().manual_seed(0))
    seen, held = liked & (draw < 0.75), liked & (draw >= 0.75)
    seen[_EMPTY_USER], seen[_FULL_USER], held[[_EMPTY_USER, _FULL_USER]] = False, True, False
    users, items = ([str(number) for number in range(count)] for count in (_USERS, _ITEMS))
    return build_graph(users, items, seen.nonzero().t(), held.nonzero().t())


def _check_learning(result: Result) -> None:
    assert result.test
    _require(
        result.test["ndcg@10"] > _LEAST_NDCG,
        f"It did not learn the planted pattern: its NDCG@10 is {result.test['ndcg@10']:.3f}, and "
        f"must be above {_LEAST_NDCG}. It may need more epochs or other settings.",
    )


def _check_loading(trained: TrainedRun, result: Result) -> None:
    assert result.test
    tolerance = 0.02 if trained.model.device.type == "cuda" else 0
    loaded = trained.evaluate()
    _require(
        all(abs(loaded[name] - value) <= tolerance * value for name, value in result.test.items()),
        "Its test figures change once it is loaded. Whatever it learns must be a parameter or a "
        "buffer, and scoring must use no randomness.",
    )


@torch.no_grad()
def _check_scores(trained: TrainedRun) -> None:
    scores = _scores(trained).clone()
    _require(bool(scores.isfinite().all()), "Some of its scores are not finite.")
    _scores(trained).add_(1 + scores.abs().max())
    limit = 1e-4 * float(scores.abs().max())
    _require(
        torch.allclose(_scores(trained), scores, rtol=0, atol=limit),
        "Writing to a block of its scores changes later ones. A scorer must return a fresh block.",
    )
    _require(
        torch.allclose(_scores(trained, slice(5, 8)), scores[5:8], rtol=0, atol=limit),
        "A user's scores depend on the other rows of the block.",
    )
    if model_info(trained.config.model).serves_baskets:
        advice = "It cannot score a history without its user. Set serves_baskets = False."
        try:
            baskets = trained.scorer(trained.data.known, None)
        except Exception as error:
            raise AssertionError(advice) from error
        _require(baskets.shape == scores.shape and bool(baskets.isfinite().all()), advice)


def _check_lists(trained: TrainedRun) -> None:
    histories = trained.data.known
    lists = rank_unseen(trained.scorer, histories, torch.arange(_USERS), k=1000).items
    _require(
        torch.equal((lists != NO_ITEM).sum(1), _ITEMS - histories.degree)
        and sorted(lists[_EMPTY_USER].tolist()) == list(range(_ITEMS)),
        "A list that is longer than the catalogue does not hold each unseen item once.",
    )


class _Interrupted(KeyboardInterrupt):
    """Told apart from the user's own Ctrl-C."""


def _check_repeating(values: Mapping[str, Any], folder: Path) -> None:
    interrupted: set[str] = set()

    def interrupt_each_stage(event: Event) -> None:
        if isinstance(event, EpochFinished) and event.epoch == 2 and event.stage not in interrupted:
            interrupted.add(event.stage)
            raise _Interrupted

    graph, broken = _planted_graph(), None
    unbroken = train(graph, values, folder / "unbroken")
    while broken is None:
        with suppress(_Interrupted):
            if interrupted:
                broken = resume(folder / "broken", on_event=interrupt_each_stage)
            else:
                broken = train(graph, values, folder / "broken", interrupt_each_stage)
    first, second = (_scores(TrainedRun.load(run.path, "cpu")) for run in (unbroken, broken))
    _require(
        torch.equal(first, second),
        "Two runs under one seed differ, one of which was interrupted and resumed. Draw only from "
        "torch's own generators, and keep all state in parameters and buffers.",
    )


@torch.no_grad()
def _scores(trained: TrainedRun, rows: slice = slice(None)) -> Tensor:
    users = torch.arange(_USERS)[rows]
    return trained.scorer(trained.data.known.select(users), users.to(trained.model.device))


def _require(holds: bool, failure: str) -> None:
    if not holds:
        raise AssertionError(failure)
