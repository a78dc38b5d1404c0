"""Seeded properties: what is written is read back, and a split is a partition."""

import csv
import gzip
import io
import json
import unicodedata
from collections import Counter

import pandas as pd
import pytest
from hypothesis import assume, given, reject, settings
from hypothesis import strategies as st

from tvdiff_pyg.datasets import RATES, load_data
from tvdiff_pyg.errors import DataError
from tvdiff_pyg.settings import DataSettings

seeded = settings(max_examples=60, derandomize=True, database=None, deadline=None)

letters = st.characters(exclude_categories=["Cs"], exclude_characters="\r\n\ufeff\ufdd0[{(")
ids = st.text(letters | st.sampled_from(" ,;|\t\"'\\:0"), max_size=5) | st.sampled_from(
    ["007", "7", "1e5", "=1+1", "e\u0301", "\u00e9"]
)
text_rows = st.lists(st.tuples(ids, ids), min_size=1, max_size=15)
timed_rows = st.lists(st.tuples(*[st.integers(0, 7)] * 3), min_size=2, max_size=60)
splits = st.sampled_from(["random", "time", "leave-last-out", "none"])


def assert_read_back(load_rows, rows):
    kept = [tuple(unicodedata.normalize("NFC", id_.strip()) for id_ in row) for row in rows]
    pairs = sorted({pair for pair in kept if all(pair)})
    assume(pairs)
    loaded = load_rows()
    assert loaded.pairs == pairs
    assert len(pairs) + sum(loaded.dropped.values()) == len(rows)


def as_csv(rows):
    return "user,item,time\n" + "".join(f"{user},{item},{time}\n" for user, item, time in rows)


@seeded
@given(
    rows=text_rows,
    sep=st.sampled_from(",;\t|"),
    line_end=st.sampled_from(["\n", "\r\n", "\r"]),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    encoding=st.sampled_from(["utf-8", "utf-16"]),
    pack=st.sampled_from([bytes, gzip.compress]),
)
def test_delimited_text_is_read_back(read, rows, sep, line_end, quoting, encoding, pack):
    text = io.StringIO()
    writer = csv.writer(text, delimiter=sep, lineterminator=line_end, quoting=quoting)
    writer.writerows([("user", "item"), *rows])
    assert_read_back(lambda: read(pack(text.getvalue().encode(encoding)), encoding=encoding), rows)


@pytest.mark.slow
@seeded
@given(rows=text_rows, form=st.sampled_from(["jsonl", "parquet", "frame"]))
def test_typed_forms_are_read_back(read, load, rows, form):
    frame = pd.DataFrame(rows, columns=["user", "item"])
    loaders = {
        "jsonl": lambda: read("\n".join(map(json.dumps, frame.to_dict("records")))),
        "parquet": lambda: read(frame.to_parquet()),
        "frame": lambda: load(frame),
    }
    assert_read_back(loaders[form], rows)


@seeded
@given(rows=timed_rows, sep=st.sampled_from([",", ";", "\t", " ", "::"]), width=st.integers(2, 3))
def test_numbers_with_no_header_are_read_back(read, rows, sep, width):
    text = "".join(sep.join(map(str, row[:width])) + "\n" for row in rows)
    assert_read_back(lambda: read(text), [(str(user), str(item)) for user, item, _ in rows])


@seeded
@given(rows=timed_rows, split=splits, seed=st.integers(0, 2**40), data=st.data())
def test_a_split_is_a_partition_whatever_the_order_of_rows(read, rows, split, seed, data):
    first_time = {(str(u), str(i)): time for u, i, time in sorted(rows, reverse=True)}
    assume(len(set(first_time.values())) > 1)
    loaded = read(as_csv(rows), split=split, split_seed=seed)
    assert loaded.pairs == sorted(first_time)

    shuffled = read(as_csv(data.draw(st.permutations(rows))), split=split, split_seed=seed)
    assert vars(shuffled) | {"data": None} == vars(loaded) | {"data": None}

    if split == "time":
        assert max(map(first_time.get, loaded.train)) < min(map(first_time.get, loaded.test))
    else:
        assert {user for user, _ in loaded.train} == set(loaded.users)
    if split == "leave-last-out":
        degrees = Counter(user for user, _ in loaded.pairs)
        assert [user for user, _ in loaded.test] == [u for u in loaded.users if degrees[u] > 1]
        for pair in loaded.test:
            assert first_time[pair] == max(t for p, t in first_time.items() if p[0] == pair[0])


@seeded
@given(rows=timed_rows, least=st.tuples(st.integers(1, 3), st.integers(1, 3)))
def test_minimum_counts_match_a_plain_loop(read, rows, least):
    core = {(str(user), str(item)) for user, item, _ in rows}
    for _ in rows:
        users, items = (Counter(pair[side] for pair in core) for side in (0, 1))
        core = {(u, i) for u, i in core if users[u] >= least[0] and items[i] >= least[1]}
    assume(core)
    loaded = read(as_csv(rows), min_user_items=least[0], min_item_users=least[1])
    assert loaded.pairs == sorted(core)
    assert len(core) + sum(loaded.dropped.values()) == len(rows)


@seeded
@given(
    rows=timed_rows,
    options=st.sampled_from([{}, {"test_share": 0.3, "fold": 2}, {"test_from": "4"}]),
    least=st.integers(1, 2),
)
def test_a_time_splits_pairs_are_its_rows_merged(write, rows, options, least):
    settings = DataSettings.parse({"split": "time", "min_item_users": least, **options})
    try:
        loaded = load_data(write(as_csv(rows)), settings)
    except DataError:
        reject()

    def earliest(part):
        pairs = map(tuple, part.edge_index.t().tolist())
        return dict(sorted(zip(pairs, part.time.tolist(), strict=True), reverse=True))

    train, test, edges = earliest(loaded.train), earliest(loaded.test), loaded.data[RATES]
    for index, times, expected in [
        (edges.edge_index, edges.time, train),
        (edges.edge_label_index, edges.edge_label_time, {p: test[p] for p in test.keys() - train}),
    ]:
        found = zip(map(tuple, index.t().tolist()), times.tolist(), strict=True)
        assert list(found) == sorted(expected.items())
