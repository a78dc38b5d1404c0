"""The published contract suite, on every built-in model and on models that break it."""

import itertools

import pytest
import torch

from tvdiff_pyg import models
from tvdiff_pyg.models import Model, register_model
from tvdiff_pyg.settings import MODELS
from tvdiff_pyg.sparse import SparseMatrix
from tvdiff_pyg.testing import check_model

SMALL = {"hidden": 32, "rank": 6, "batch_size": 256, "learning_rate": 0.01}
BY_USER_ROWS = {"batch_size": 16, "learning_rate": 0.003}
CASES = {name: (name, {}) for name, info in MODELS.items() if not info.needs}
CASES |= {f"lightgcn-{kind}": ("lightgcn", {"sampler": kind}) for kind in ("sl", "ar")}
CASES["cdae"] = ("cdae", {"learning_rate": 0.1})  # AdaGrad needs longer steps than Adam.
CASES["tvdiff-paper"] = ("tvdiff", {"preset": "paper"})
QUICK = ("tvdiff", "popularity", "bpr-mf", "multivae", "ease")  # One of each family.
LOGITS = {"cdae", "multivae", "sasrec"} | {n for n in MODELS if not MODELS[n].serves_baskets}


def test_the_two_tables_agree():
    for name in MODELS:
        model = models.MODELS[name]
        assert model.settings_class is MODELS[name].settings
        assert model.serves_baskets == MODELS[name].serves_baskets
        assert (model.stages is Model.stages) == MODELS[name].closed_form
        assert getattr(models, model.__name__) is model and model.__name__ in models.__all__


@pytest.mark.parametrize(
    "case", [c if c in QUICK else pytest.param(c, marks=pytest.mark.slow) for c in CASES]
)
def test_a_built_in_model_keeps_the_contract(case, device):
    name, special = CASES[case]
    by_rows = name in ("tvdiff", "cdae", "multivae", "codigem", "diffrec", "giffcf")
    small = SMALL | (BY_USER_ROWS if by_rows else {})
    own = {key: value for key, value in small.items() if key in MODELS[name].settings.model_fields}
    settings = own | special | {"device": device.type}
    result = check_model(name, settings, personalized=name != "popularity")
    assert result.thermodynamics.energy > 0 and 0 < result.thermodynamics.entropy < 4.1


@pytest.mark.parametrize("name", sorted(MODELS.keys() - {"tvdiff"}))
def test_scores_go_through_a_softmax_only_if_the_loss_makes_them_logits(name):
    graph = SparseMatrix.from_dense(torch.eye(3))
    assert models.MODELS[name](graph).distribution == ("softmax" if name in LOGITS else "clamp")


class Neighbors(Model):
    def scorer(self):
        shared_users = self.graph.t() @ self.graph.to_dense()
        return lambda history, users: self.spoil(history @ shared_users, users)


class Constant(Neighbors):
    def spoil(self, scores, users):
        return torch.zeros_like(scores)


class Forgetful(Neighbors):
    sign = -1

    def fit(self):
        self.sign = 1

    def spoil(self, scores, users):
        return self.sign * scores


class BlockDependent(Neighbors):
    def spoil(self, scores, users):
        return scores / scores.max()


class NeedsUsers(Neighbors):
    def spoil(self, scores, users):
        return scores + users.unsqueeze(1)


class Unseeded(Neighbors):
    def __init__(self, data, settings):
        super().__init__(data, settings)
        self.register_buffer("scale", torch.tensor(1 + next(self.draws) / 8))

    draws = itertools.count()

    def spoil(self, scores, users):
        return self.scale * scores


@pytest.mark.parametrize(
    ("model", "cause"),
    [
        (Constant, "did not learn"),
        (Forgetful, "parameter or a buffer"),
        (BlockDependent, "other rows of the block"),
        (NeedsUsers, "serves_baskets = False"),
        (Unseeded, "under one seed differ"),
    ],
)
def test_the_suite_names_what_a_model_gets_wrong(model, cause, own_models):
    register_model("flawed")(model)
    with pytest.raises(AssertionError, match=cause):
        check_model("flawed")
