"""What every model promises."""

import pytest
import torch
from torch.testing import assert_close

from tvdiff_pyg import models
from tvdiff_pyg.datasets.graph import build_graph
from tvdiff_pyg.evaluation.ranking import NO_ITEM, rank_unseen
from tvdiff_pyg.settings import MODELS
from tvdiff_pyg.storage.trained import TrainedRun
from tvdiff_pyg.training import resume, train

USERS, ITEMS, EMPTY_USER, FULL_USER = 120, 60, 0, 1
SMALL = {"hidden": 32, "rank": 6, "batch_size": 256, "learning_rate": 0.01}
BY_USER_ROWS = {"batch_size": 16, "learning_rate": 0.003}
CASES = {name: {"model": name} for name in MODELS}
CASES |= {f"lightgcn-{kind}": {"model": "lightgcn", "sampler": kind} for kind in ("sl", "ar")}
CASES["tvdiff-paper"] = {"model": "tvdiff", "preset": "paper"}


@pytest.fixture(scope="module")
def planted():
    """Each user likes one of six shelves. One user has no item, and one has every item."""
    liked = torch.arange(USERS)[:, None] % 6 == torch.arange(ITEMS) % 6
    draw = torch.rand(USERS, ITEMS, generator=torch.Generator().manual_seed(0))
    seen, held = liked & (draw < 0.75), liked & (draw >= 0.75)
    seen[EMPTY_USER], seen[FULL_USER], held[[EMPTY_USER, FULL_USER]] = False, True, False
    names = ([str(number) for number in range(count)] for count in (USERS, ITEMS))
    return build_graph(*names, seen.nonzero().t(), held.nonzero().t())


def settings_for(case, **more):
    info = MODELS[CASES[case]["model"]]
    by_rows = info.name in ("tvdiff", "cdae", "multivae", "codigem", "diffrec", "giffcf")
    small = SMALL | (BY_USER_ROWS if by_rows else {})
    own = {name: value for name, value in small.items() if name in info.settings.model_fields}
    return {"device": "cpu", **own, **CASES[case], **more}


def all_scores(trained, users=slice(None)):
    users = torch.arange(USERS)[users]
    with torch.no_grad():
        return trained.scorer(trained.data.known.select(users), users.to(trained.model.device))


def test_the_two_tables_agree():
    assert list(models.MODELS) == list(MODELS) and len(MODELS) == 21
    for name, model in models.MODELS.items():
        assert model.settings_class is MODELS[name].settings
        assert getattr(models, model.__name__) is model and model.__name__ in models.__all__


@pytest.mark.parametrize("case", CASES)
def test_it_learns_survives_loading_and_copes_with_odd_users(case, planted, device, tmp_path):
    settings = settings_for(case, epochs=12, checkpoint_seconds=600, device=device.type)
    result = train(planted, settings, tmp_path).result()
    if case != "popularity":
        assert result.test["ndcg@10"] > 2 * result.popularity["ndcg@10"]
    assert result.thermodynamics.energy > 0 and 0 < result.thermodynamics.entropy < 4.1

    trained = TrainedRun.load(tmp_path, device.type)
    tolerance = 0.02 if device.type == "cuda" else 0
    assert trained.evaluate() == pytest.approx(result.test, rel=tolerance, abs=0)

    scores, histories = all_scores(trained), trained.data.known
    assert scores.isfinite().all()
    limit = 1e-4 * float(scores.abs().max())
    assert_close(all_scores(trained, slice(5, 8)), scores[5:8], atol=limit, rtol=0)
    if MODELS[result.model].serves_baskets:
        with torch.no_grad():
            assert trained.scorer(histories, None).isfinite().all()

    lists = rank_unseen(trained.scorer, histories, torch.arange(USERS), k=1000).items
    assert torch.equal((lists != NO_ITEM).sum(1), ITEMS - histories.degree)
    assert sorted(lists[EMPTY_USER].tolist()) == list(range(ITEMS))


@pytest.mark.parametrize("case", CASES)
def test_it_repeats_under_a_seed_even_when_interrupted(case, planted, tmp_path):
    def interrupt_every_second_epoch(event):
        if event.type == "epoch" and event.epoch == 2 and event.stage not in interrupted:
            interrupted.add(event.stage)
            raise KeyboardInterrupt

    settings, interrupted = settings_for(case, epochs=2), set()
    unbroken = train(planted, settings, tmp_path / "unbroken")
    broken = None
    while broken is None:
        try:
            if interrupted:
                broken = resume(tmp_path / "broken", on_event=interrupt_every_second_epoch)
            else:
                broken = train(planted, settings, tmp_path / "broken", interrupt_every_second_epoch)
        except KeyboardInterrupt:
            continue
    first, second = (TrainedRun.load(folder.path, "cpu") for folder in (unbroken, broken))
    assert torch.equal(all_scores(first), all_scores(second))
