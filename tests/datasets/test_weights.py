import pytest

from tvdiff_pyg.datasets import RATES, load_data
from tvdiff_pyg.errors import DataError, SettingsError
from tvdiff_pyg.settings import DataSettings

EVENTS = "view=1, add to cart=2.5,remove=0"


@pytest.fixture
def weighed(write):
    def weighed(*lines, **given):
        path = write("\n".join(["user,item,event,quantity", *lines]) + "\n")
        return load_data(path, DataSettings.parse({"split": "none", **given}))

    return weighed


def test_a_rows_weight_is_its_events_times_its_own(weighed):
    lines = ("u,a,view,3", "u,b,view,1", "u,a, add to cart ,2", "u,b,remove,1", "u,c,,1")
    loaded = weighed(*lines, weight_col="quantity", event_weights=EVENTS)
    assert loaded.train.edge_weight.tolist() == [3, 1, 5]
    assert loaded.data[RATES].edge_weight.tolist() == [8, 1]
    assert loaded.dropped == {"weight of 0": 1, "no weight": 1, "repeat of a pair": 1}
    assert not loaded.train.ordered


def test_unusable_weights_are_counted(weighed):
    loaded = weighed("u,a,,2", "u,b,,-1", "u,c,,0", "u,d,,", "u,e,,nan", weight_col="quantity")
    assert loaded.dropped == {"return": 1, "weight of 0": 1, "no weight": 2}


def test_one_column_can_be_the_rating_and_the_weight(weighed):
    loaded = weighed("u,a,,1", "u,b,,4", weight_col="quantity", min_rating=2)
    assert loaded.train.edge_weight.tolist() == [4]


def test_a_pairs_rows_stay_on_one_side_of_a_random_split(weighed, named):
    lines = [f"u,{item},view,1" for item in range(5)] * 2
    loaded = weighed(*lines, split="random", event_weights={"view": 2})
    assert (len(loaded.train), len(loaded.test)) == (8, 2)
    assert set(named(loaded, "test")) == set(named(weighed(*lines, split="random"), "test"))


@pytest.mark.parametrize("weight", ["inf", "1e999", "1e30", "many"])
def test_a_weight_that_is_not_finite_is_refused(weighed, weight):
    with pytest.raises(DataError, match="column 'quantity'"):
        weighed("u,a,,1", f"u,b,,{weight}", weight_col="quantity")


def test_an_unlisted_event_is_refused(weighed):
    with pytest.raises(DataError, match=r"no weight for 'none'.*view=1,none=1,add to cart=2.5"):
        weighed("u,a,view,1", "u,b,none,1", event_weights=EVENTS)


@pytest.mark.parametrize(
    "given",
    [
        {"event_col": "none", "event_weights": "view=1"},
        *({"event_weights": text} for text in ("view", "view=-1", "view=nan", "a=1,a=2", "a=0")),
    ],
)
def test_unusable_event_weights_are_refused(given):
    with pytest.raises(SettingsError, match="event"):
        DataSettings.parse(given)
