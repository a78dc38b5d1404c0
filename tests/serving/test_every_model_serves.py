"""Every model either answers each kind of request or refuses it clearly."""

import numpy as np
import pytest

from tvdiff_pyg import Recommender
from tvdiff_pyg.errors import ServingError
from tvdiff_pyg.settings import MODELS

WITH_VECTORS = {"tvdiff", "bpr-mf", "lightgcn", "mixgcf", "ahns", "sgcl", "ddrm"}
WITH_VECTORS |= {"popularity", "cdae", "multivae", "diffrec", "simgcl", "ials"}


@pytest.mark.filterwarnings("ignore:The vectors give only part", "ignore:No single item")
@pytest.mark.parametrize("name", [name for name, info in MODELS.items() if not info.needs])
def test_every_kind_of_request(name, write_pairs, pairs, tmp_path):
    source = write_pairs([*pairs, ("newcomer", "a1")])
    model = Recommender(name, epochs=1, split="none").fit(source)
    assert len(model.recommend("u1", 100)) == 36 - 7
    if MODELS[name].serves_baskets:
        assert len(model.recommend_basket(["a1", "b2"], 100)) == 36 - 2
        (reason,) = model.explain("newcomer")
        assert reason.item == "a1" and abs(reason.effect) < float("inf")
    else:
        with pytest.raises(ServingError, match="does not score from a history alone"):
            model.recommend_basket(["a1", "b2"])
    if name not in ("popularity", "neumf", "hdrm"):
        assert len(model.similar("a1", 100)) == 36 - 1
    else:
        with pytest.raises(ServingError, match=r"cannot (tell which items|find similar)"):
            model.similar("a1")
    assert len(model.recommend("u1", 100, diversity=0.5)) == 36 - 7

    if name not in WITH_VECTORS:
        with pytest.raises(ServingError, match="not inner products"):
            model.export(tmp_path)
    elif not model.export(tmp_path)["left_out"]:
        users, items = (np.load(tmp_path / f"{side}_vectors.npy") for side in ("user", "item"))
        scores = sorted(items @ users[model.users.index("u1")], reverse=True)
        listed = model.recommend("u1", 100, include_seen=True)
        assert [row.score for row in listed] == pytest.approx(scores, rel=1e-4, abs=1e-5)
