"""The rules of a list, on a shop whose best sellers are a, b, c and so on."""

import pandas as pd
import pytest

from tvdiff_pyg import Recommender, TVDiffError
from tvdiff_pyg.serving import ServingWarning

CATALOGUE = """item,brand,tags,year
a,Acme,red|big,1995
b,Acme,red,1995
c,Acme,blue,2001
d,Bolt,red|blue,1995
e,,big,2001
f,x=1 OR .*,,2001
g,Bolt,green,2001
unsold,Crown,green,2001
"""


def train(folder, items, catalogue, name="popularity", **columns):
    (folder / "items.csv").write_text(catalogue)
    pairs = [(user, item) for user in range(len(items)) for item in items[: user + 1]]
    settings = {"split": "none", "items": folder / "items.csv", **columns}
    Recommender(name, **settings).fit(
        pd.DataFrame(pairs, columns=["user", "item"]), out=folder / "run"
    )
    return folder / "run"


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    columns = {"category_cols": "brand", "list_cols": "tags", "number_cols": "year"}
    return train(tmp_path_factory.mktemp("shop"), "abcdefg", CATALOGUE, **columns)


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        (["--where=brand=Bolt"], "d g"),
        (["--where=tags=red", "-k", 2], "a b"),
        (["--where=tags=big", "--where=tags=green"], "a e g unsold"),
        (["--where=tags=blue", "--where=year=1995"], "d"),
        (["--where=brand=x=1 OR .*"], "f"),
        (["--where= brand = Crown "], "unsold"),
        (["--where=brand=Acme", "--deny-item=a", "--allow-item=a", "--allow-item=c"], "c"),
        (["--max-per=brand=1"], "a d e f unsold"),
        (["--max-per=brand=2", "-k", 3], "a b d"),
        (["--max-per=tags=1"], "a c f g"),
        (["--max-per=brand=1", "--max-per=tags=1"], "a f g"),
        (["--max-per=brand=1", "--where=year=2001"], "c e f g unsold"),
        (["--where=year<2001"], "a b d"),
        (["--where=year>1995", "--where=year <= 2001.5", "--where=brand!=Bolt"], "c e f unsold"),
        (["--where=tags!=red", "--where=tags!=green", "--where=tags=big"], "e"),
        (["--where=year=1995.0"], "a b d"),
        (["--boost=brand=Bolt:2.5"], "a d b g c e f unsold"),
        (["--boost=brand=Acme:0.3"], "a d e f b g unsold c"),
        (["--boost=brand=Bolt:2", "--boost=tags=green:4", "-k", 3], "g a b"),
        (["--pin=g", "--pin=c", "-k", 4], "g c a b"),
        (["--pin=g", "--pin=c", "--deny-item=g", "-k", 2], "c a"),
        (["--pin=c", "--pin=b", "--max-per=brand=1"], "c b d e f unsold"),
    ],
)
def test_worked_lists(rows, shop, flags, expected):
    found, _ = rows("recommend", shop, "--user", 0, "--include-seen", *flags)
    assert [row["item"] for row in found] == expected.split()
    assert [int(row["rank"]) for row in found] == list(range(1, len(found) + 1))


def test_a_seen_item_uses_up_no_place(shop):
    model = Recommender.load(shop)
    lists = model.stream([0, 2], 1, max_per={"brand": 1}, where={"year": 1995})
    assert [row.item for row in lists] == ["b", "d"]
    assert model.recommend_basket("a", 1, max_per={"brand": 1})[0].item == "b"


def test_a_list_is_filled_from_far_down_the_ranking(tmp_path):
    items = [f"i{n:02}" for n in range(62)]
    catalogue = "item,brand\n" + "".join(f"{item},b{n // 30}\n" for n, item in enumerate(items))
    model = Recommender.load(train(tmp_path, items, catalogue, "itemknn", category_cols="brand"))
    for ask in (model.recommend_basket, model.similar):
        best = {}
        for row in ask("i00", 100):
            best.setdefault(int(row.item[1:]) // 30, (row.item, row.score))
        capped = ask("i00", 3, max_per={"brand": 1})
        assert [(row.item, row.score) for row in capped] == list(best.values())
    assert {row.item for row in model.similar_all(where={"brand": "b2"})} == {"i60", "i61"}


@pytest.mark.parametrize("value", ["acme", "Ac", ".*", "' OR 1=1 --", ""])
def test_a_value_is_only_text(shop, value):
    with pytest.warns(ServingWarning) as caught:
        assert Recommender.load(shop).recommend(0, where={"brand": value}) == []
    assert "Its values include 'Acme'" in str(caught[0].message)


@pytest.mark.parametrize(
    ("flag", "cause"),
    [
        ("--where=maker=Acme", "Its columns are 'brand', 'tags', 'year'"),
        ("--where=brand", "COLUMN=VALUE"),
        ("--max-per=brand=few", "COLUMN=N"),
        ("--max-per=2", "COLUMN=N"),
        ("--where=year<=soon", "needs a number"),
        ("--where=brand>3", "holds no numbers"),
        ("--boost=brand=Acme", "COLUMN=VALUE:FACTOR"),
        ("--boost=brand=Acme:0", "above 0"),
        ("--offset=-1", "from 0"),
        ("--diversity=1.5", "from 0 to 1"),
        ("--diversity=nan", "from 0 to 1"),
        ("--max-per=brand=0", "a whole number from 1"),
    ],
)
def test_a_bad_filter_is_explained(cli, shop, flag, cause):
    assert cause in cli("recommend", shop, "--all", flag, ok=False).stderr


def test_filters_need_a_catalogue_and_a_dict(model):
    with pytest.raises(TVDiffError, match=r"no catalogue.*items="):
        model.recommend("u1", where={"brand": "Acme"})
    with pytest.raises(TVDiffError, match="takes a dict"):
        model.recommend("u1", where="brand=Acme")
