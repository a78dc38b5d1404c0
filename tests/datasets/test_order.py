"""Times, order and repeats, from a file to the training and test rows."""

import hashlib
from dataclasses import replace
from datetime import UTC, datetime

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from tvdiff_pyg.datasets import RATES, BeautyNext, load_data
from tvdiff_pyg.errors import DataError, SettingsError
from tvdiff_pyg.settings import BENCHMARKS, DataSettings

LOG = ("b,y,3", "b,x,1", "b,x,2", "c,y,3", "a,w,9", "b,x,8", "c,z,7")
NEW_YEAR = datetime(2024, 1, 1, tzinfo=UTC).timestamp()


@pytest.fixture(scope="module")
def rows(write):
    def rows(lines, header="user,item,time", prefer_time=False, **given):
        path = write("\n".join([header, *lines]) + "\n")
        return load_data(path, DataSettings.parse(given), prefer_time)

    return rows


def test_with_no_flag_the_rows_are_the_graphs_edges(rows):
    loaded = rows(LOG, test_share=0.5)
    assert torch.equal(loaded.train.edge_index, loaded.data[RATES].edge_index)
    assert torch.equal(loaded.test.edge_index, loaded.data[RATES].edge_label_index)
    assert (loaded.train.time, loaded.train.ordered, "time" in loaded.data[RATES]) == (
        None,
        False,
        False,
    )
    assert sum("flatters" in note and "split='time'" in note for note in loaded.notes) == 1
    assert not any("flatters" in note for note in rows(LOG, split="time").notes)


def test_the_time_split_keeps_every_row_in_order(rows, named):
    loaded = rows(LOG, split="time", test_share=0.4)
    assert named(loaded, "train") == [("b", "x"), ("b", "x"), ("b", "y"), ("c", "y")]
    assert named(loaded, "test") == [("c", "z"), ("b", "x"), ("a", "w")]
    assert (loaded.train.time.tolist(), loaded.test.time.tolist()) == ([1, 2, 3, 3], [7, 8, 9])
    assert (loaded.train.time.dtype, loaded.train.ordered) == (torch.float64, True)
    assert (loaded.data["user"].ids, loaded.data["item"].ids) == ([*"bca"], [*"xywz"])
    edges = loaded.data[RATES]
    assert (edges.time.tolist(), edges.edge_label_time.tolist()) == ([1, 3, 3], [7, 9])
    assert loaded.dropped == {"repeat of a pair": 2}


def test_with_repeats_a_known_pair_is_a_test_pair(rows, write):
    loaded = rows(LOG, test_from=7, repeats=True)
    path = write("\n".join(["user,item,time", *LOG]))
    summary = load_data([path], loaded.settings).summary()
    assert (summary["rows"], summary["train_pairs"], summary["test_pairs"]) == (7, 3, 3)
    assert loaded.train.repeats
    with pytest.raises(SettingsError, match="split='random' cannot test"):
        rows(LOG, repeats=True)


ROWS = st.lists(st.tuples(st.integers(0, 5), st.integers(0, 5), st.integers(0, 9)), max_size=25)


@settings(max_examples=40, deadline=None)
@given(ROWS, ROWS, ROWS, st.integers(1, 2), st.booleans())
def test_no_later_row_changes_training(rows, named, past, future, other, least, repeats):
    def training(later):
        # Two blocks that any minimum keeps, so that neither side of the cut is empty.
        fixed = [(u + t, i + t, t) for u in (7, 8) for i in (7, 8) for t in (0, 10)]
        lines = [*((u, i, t + 10) for u, i, t in later), *past, *fixed]
        loaded = rows(
            [f"{u},{i},{t},{u + i + 1}" for u, i, t in lines],
            "user,item,time,n",
            **{"test_from": 10, "weight_col": "n", "repeats": repeats},
            **{"min_user_items": least, "min_item_users": least},
        )
        train = loaded.train
        return named(loaded, "train"), *(
            values.tolist() for values in (train.edge_index, train.time, train.edge_weight)
        )

    assert training(future) == training(other)


def test_training_rows_meet_the_minimum_counts_without_the_test_period(rows):
    lines = ["a,x,1", "a,y,2", "late,x,3", "a,z,8", "late,y,9"]
    loaded = rows(lines, split="time", test_share=0.4, min_user_items=2)
    assert loaded.train.time.tolist() == [1, 2] and loaded.test.time.tolist() == [8, 9]
    assert loaded.sparse.time.tolist() == [3]
    assert loaded.dropped == {"too sparse before the test": 1}
    with pytest.raises(DataError, match="minimum counts before the test period"):
        rows([*lines[2:], "a,x,1"], split="time", test_share=0.5, min_user_items=2)


def test_a_fold_leaves_out_what_follows_its_window(rows):
    loaded = rows([*(f"u,{n},{n}" for n in range(10)), "u,0,9"], fold=2)
    assert (loaded.train.time.tolist(), loaded.test.time.tolist()) == ([*range(6)], [6, 7])
    assert loaded.dropped == {"repeat of a pair": 1, "after the test window": 2}
    assert loaded.train.shape == (1, 8)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"test_from": 10}, "nothing to test on. The pairs run from 1 to 9"),
        ({"test_from": 1}, "nothing to train on"),
        ({"test_from": "01/02/2024"}, "Cannot tell what time"),
        ({"fold": 2, "test_share": 0.01}, "Window 2 is empty"),
    ],
)
def test_an_empty_or_unclear_window_is_refused(rows, given, message):
    with pytest.raises(DataError, match=message):
        rows(LOG, **given)


@pytest.mark.parametrize(
    "given",
    [
        {"test_from": 5, "split": "random"},
        {"test_from": 5, "fold": 1},
        {"test_from": 5, "test": "later.csv"},
        {"fold": 5},
        {"time_zone": "Mars/Olympus"},
    ],
)
def test_settings_that_conflict_are_refused(given):
    with pytest.raises(SettingsError):
        DataSettings.parse(given)


def test_leave_last_out_has_order_but_no_clock(rows, named):
    loaded = rows(LOG, split="leave-last-out")
    assert named(loaded, "train") == [("b", "x"), ("b", "x"), ("c", "y"), ("a", "w")]
    assert named(loaded, "test") == [("b", "y"), ("c", "z"), ("b", "x")]
    assert (loaded.train.time, loaded.train.ordered, "time" in loaded.data[RATES]) == (
        None,
        True,
        False,
    )
    repeated = rows([*LOG, "b,x,8"], split="leave-last-out", repeats=True)
    assert named(repeated, "test") == [("c", "z"), ("b", "x"), ("b", "x")]


def test_without_times_the_lines_give_the_order(rows, named, write):
    lines = ("u,c", "v,b", "u,a", "u,b", "v,a")
    loaded = rows(lines, "user,item", split="leave-last-out")
    assert named(loaded, "train") == [("u", "c"), ("v", "b"), ("u", "a")]
    assert named(loaded, "test") == [("u", "b"), ("v", "a")]
    loaded = rows(lines, "user,item", ordered=True, test=write("user,item\nv,c\n"))
    assert named(loaded, "train") == [tuple(line.split(",")) for line in lines]
    assert (loaded.train.ordered, loaded.train.time) == (True, None)


@pytest.mark.parametrize(
    ("header", "given", "split", "has_times"),
    [
        ("user,item,time", {}, "time", True),
        ("user,item,time", {"repeats": True}, "time", True),
        ("user,item,time", {"split": "random"}, "random", False),
        ("user,item,time", {"split": "none"}, "none", True),
        ("user,item,rating", {}, "random", False),
    ],
)
def test_time_is_preferred_where_no_split_is_named(rows, header, given, split, has_times):
    loaded = rows(LOG, header, prefer_time=True, **given)
    assert (loaded.settings.split, loaded.train.time is not None) == (split, has_times)
    again = rows(LOG, header, **loaded.settings.model_dump(exclude_none=True))
    assert torch.equal(again.train.edge_index, loaded.train.edge_index)
    assert again.train.ordered == loaded.train.ordered == has_times


@pytest.mark.parametrize(
    ("first", "second", "given"),
    [
        ("1704067200", "1704153600", {}),
        ("1704067200000", "1704153600000", {}),
        ("1704067200000000000", "1704153600000000000", {}),
        ("20240101", "20240102", {}),
        ("20240101000000", "20240102000000", {}),
        ("2024-01-01T01:00+01:00", "2024-01-02T00:00Z", {}),
        ("2024-01-01 01:00", "2024-01-02T00:00Z", {"time_zone": "Europe/Paris"}),
        ("01/01/2024", "02/01/2024", {"time_format": "%d/%m/%Y"}),
    ],
)
def test_times_are_seconds(rows, first, second, given):
    loaded = rows([f"u,a,{first}", f"u,b,{second}"], test_from="2024-01-01T12:00Z", **given)
    assert (loaded.train.time.item(), loaded.test.time.item()) == (NEW_YEAR, NEW_YEAR + 86400)


def test_times_with_and_without_a_zone_are_refused(rows):
    with pytest.raises(DataError, match=r"row 3.*has no time zone.*time_zone='UTC'"):
        rows(["u,a,2024-01-01T10:00+02:00", "u,b,2024-01-01T09:00"], split="time")


def test_missing_and_future_times_are_counted(rows):
    loaded = rows(["u,a,2024-01-01", "u,b,2024-01-02", "u,c,", "u,d,2999-01-01"], split="time")
    assert loaded.dropped == {"no time": 1, "time in the future": 1}
    simulated = rows(["u,a,2999-01-01", "u,b,2999-01-02"], split="time")
    assert (simulated.dropped, len(simulated.test)) == ({}, 1)


def test_a_graph_keeps_its_times_weights_and_numbers(rows):
    lines = [f"{line},{n}" for n, line in enumerate(LOG, 1)]
    graph = rows(lines, "user,item,time,n", test_from=7, weight_col="n").data
    loaded = load_data(graph, DataSettings(ordered=True, weight_col="edge_weight"))
    assert (loaded.train.time.tolist(), loaded.test.time.tolist()) == ([1, 3, 3], [7, 9])
    assert loaded.train.edge_weight.tolist() == [5, 1, 4]
    assert loaded.data["item"].ids == graph["item"].ids


def test_a_next_item_benchmark_hides_its_items_numbers(tmp_path, monkeypatch, named):
    files = {"sequences.txt": b"1 1 2 3 4\n2 4 5 1 6\n", "attributes.json": b'{"1": [7], "6": [7]}'}
    (tmp_path / "beauty-next").mkdir()
    for name, content in files.items():
        (tmp_path / "beauty-next" / name).write_bytes(content)
    train, attributes = (f"sha256:{hashlib.sha256(text).hexdigest()}" for text in files.values())
    tiny = replace(BENCHMARKS["beauty-next"], train_checksum=train, attributes_checksum=attributes)
    monkeypatch.setitem(BENCHMARKS, "beauty-next", tiny)
    monkeypatch.setenv("TVDIFF_DATA_DIR", str(tmp_path))

    loaded = load_data("beauty-next")
    assert [item for _, item in named(loaded, "train")] == [*"123451"]
    assert named(loaded, "test") == [("1", "4"), ("2", "6")]
    assert loaded.data["item"].ids == BeautyNext()[0]["item"].ids == [*"431256"]
    assert (loaded.settings.split, loaded.train.ordered) == ("leave-last-out", True)
    described = load_data("beauty-next", loaded.settings.model_copy(update={"attributes": True}))
    assert described.data["token"].ids == ["attributes=7"]
    with pytest.raises(SettingsError, match="leave out split='time'"):
        load_data("beauty-next", DataSettings(split="time"))


@pytest.mark.slow
@pytest.mark.parametrize("name", ["beauty-next", "sports-next"])
def test_real_next_item_benchmarks_have_their_published_counts(name, mirror):
    loaded = load_data(name)
    assert (*loaded.train.shape, len(loaded.train)) == BENCHMARKS[name].counts
    assert len(loaded.test) == loaded.train.shape[0]
