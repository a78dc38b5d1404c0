"""Every model either answers each kind of request or refuses it clearly."""

from contextlib import suppress

import numpy as np
import pytest

from tvdiff_pyg import Recommender
from tvdiff_pyg.errors import ServingError
from tvdiff_pyg.settings import MODELS


@pytest.mark.filterwarnings("ignore::tvdiff_pyg.serving.ServingWarning")
@pytest.mark.parametrize("name", [name for name, info in MODELS.items() if not info.needs])
def test_every_kind_of_request(name, write_pairs, pairs, tmp_path):
    source = write_pairs([*pairs, ("newcomer", "a1")])
    model = Recommender(name, epochs=1, split="none").fit(source)
    assert len(model.recommend("u1", 100)) == 36 - 7
    if MODELS[name].serves_baskets:
        assert len(model.recommend_basket(["a1", "b2"], 100)) == 36 - 2
        (reason,) = model.explain("newcomer")
        assert reason.item == "a1" and abs(reason.effect) < float("inf")
    if name not in ("popularity", "neumf", "hdrm"):
        assert len(model.similar("a1", 100)) == 36 - 1

    about = None
    with suppress(ServingError):
        about = model.export(tmp_path)
    if about and not about["left_out"]:
        users, items = (np.load(tmp_path / f"{side}_vectors.npy") for side in ("user", "item"))
        scores = sorted(items @ users[model.users.index("u1")], reverse=True)
        listed = model.recommend("u1", 100, include_seen=True)
        assert [row.score for row in listed] == pytest.approx(scores, rel=1e-4, abs=1e-5)
