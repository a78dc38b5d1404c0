"""Faults that users of other recommenders have met."""

import json
import shutil
from collections import Counter, defaultdict

import pyarrow.parquet
import pytest

from tvdiff_pyg import Recommender
from tvdiff_pyg.runs import EpochFinished, RunFolder


def items_of(rows):
    return [row["item"] for row in rows]


@pytest.fixture(scope="module")
def four_items(train_on):
    return train_on({"ann": "a", "bob": "ab", "cy": "bc", "all": "abcd"})


def test_a_list_is_shorter_than_k_when_items_run_out(rows, four_items):
    listed, _ = rows("recommend", four_items, "--user", "ann", "-k", 20)
    assert sorted(items_of(listed)) == ["b", "c", "d"]
    assert [row["rank"] for row in listed] == ["1", "2", "3"]


def test_a_user_with_every_item_gets_an_empty_list_and_a_note(rows, four_items):
    listed, notes = rows("recommend", four_items, "--user", "all", "--user", "bob")
    assert [row["user"] for row in listed] == ["bob", "bob"]
    assert "Nothing is left to recommend to 1 user ('all')" in notes


def test_denied_items_are_replaced_by_the_next_best(rows, run):
    best = items_of(rows("recommend", run, "--user", "u1", "-k", 5)[0])
    denied = ("--deny-item", best[0], "--deny-item", best[2])
    listed, _ = rows("recommend", run, "--user", "u1", "-k", 3, *denied)
    assert items_of(listed) == [best[1], best[3], best[4]]


def test_one_unknown_user_in_a_thousand_gets_the_chosen_policy(cli, rows, train_on, tmp_path):
    histories = {f"u{n}": {f"i{n % 7}", f"i{n % 2}"} for n in range(999)}
    run = train_on(histories)
    asked = [*list(histories)[:500], "stranger", *list(histories)[500:]]
    (tmp_path / "users.txt").write_text("\n".join(asked))
    command = ("recommend", run, "--users", tmp_path / "users.txt", "-k", 1)

    refused = cli(*command, ok=False)
    assert "'stranger'" in refused.stderr and "--unknown" in refused.stderr
    assert refused.stdout == ""

    skipped, notes = rows(*command, "--unknown", "skip")
    assert [row["user"] for row in skipped] == list(histories)
    assert "'stranger'" in notes

    filled, notes = rows(*command, "--unknown", "popularity")
    ((item, users),) = Counter(i for items in histories.values() for i in items).most_common(1)
    stranger = filled.pop(500)
    assert list(stranger.values()) == ["stranger", "1", item, f"{users}.0", "popularity"]
    assert filled == [row | {"source": "model"} for row in skipped]
    assert "'stranger'" in notes


def test_a_basket_is_scored_from_its_known_items(rows, four_items):
    basket = ("recommend", four_items, "--item", "a", "--item", "b")
    listed, notes = rows(*basket, "--item", "unknown")
    assert (listed, "") == rows(*basket)
    assert sorted(items_of(listed)) == ["c", "d"]
    assert "Unknown item 'unknown'" in notes


def test_a_history_as_a_basket_gives_that_users_list(model, pairs):
    for user in ("u0", "u1", "u50"):
        basket = [item for owner, item in pairs if owner == user]
        as_basket = model.recommend_basket([*basket, basket[0]], 20)
        as_user = model.recommend(user, 20)
        assert [(r.item, r.score) for r in as_basket] == [(r.item, r.score) for r in as_user]


def test_with_nothing_held_out_a_fixed_number_of_epochs_trains_on_everything(
    cli, rows, write_pairs, pairs, tmp_path
):
    trained = cli("train", write_pairs(pairs), "--split", "none", "--hidden", 8, "--out", tmp_path)
    assert "fixed 30 epochs" in trained.stderr
    epochs = [e for e in RunFolder(tmp_path).log.read() if isinstance(e, EpochFinished)]
    assert [(e.epoch, e.pairs) for e in epochs] == [(n, len(pairs)) for n in range(1, 31)]
    assert len(rows("recommend", tmp_path, "--user", "u1")[0]) == 10


def test_formulas_stay_text_in_csv_and_exact_elsewhere(cli, rows, train_on, tmp_path):
    formulas, numbers = {"=1+1", "@sum", "+a", "-2+3"}, {"-5", "+1.5", "-1e5"}
    run = train_on({"=me": ["x"], "other": [*formulas, *numbers]}, "popularity")
    command = ("recommend", run, "--user", "=me")

    listed, notes = rows(*command)
    assert set(items_of(listed)) == {f"'{item}" for item in formulas} | numbers
    assert listed[0]["user"] == "'=me"
    assert "5 values" in notes and "--no-escape-formulas" in notes

    listed, notes = rows(*command, "--no-escape-formulas")
    assert (set(items_of(listed)), notes) == (formulas | numbers, "")

    lines = [json.loads(line) for line in cli(*command, "--format", "jsonl").stdout.splitlines()]
    assert set(items_of(lines)) == formulas | numbers
    cli(*command, "--output", tmp_path / "lists.parquet")
    assert pyarrow.parquet.read_table(tmp_path / "lists.parquet").to_pylist() == lines


def test_a_moved_run_recommends_with_its_source_gone(cli, rows, write_pairs, pairs, tmp_path):
    source, titles = write_pairs(pairs), tmp_path / "titles.csv"
    titles.write_text("item,title\n" + "".join(f"{item},The {item}\n" for _, item in pairs))
    here, there = tmp_path / "here", tmp_path / "else where [2]"
    cli("train", source, "--titles", titles, "--hidden", 8, "--epochs", 2, "--out", here)
    before, _ = rows("recommend", here, "--all")
    source.unlink()
    titles.unlink()
    shutil.move(here, there)
    assert rows("recommend", there, "--all")[0] == before
    assert len(before) == 900 and before[0]["title"] == f"The {before[0]['item']}"


@pytest.mark.slow
@pytest.mark.parametrize(
    "flags",
    [("--epochs", 3), ("--epochs", 3, "--refit"), ("--model", "popularity")],
    ids=["best", "refitted", "tied scores"],
)
def test_recall_from_the_lists_equals_evaluates(
    cli, cli_json, rows, write_pairs, pairs, tmp_path, flags
):
    test = pairs[::5]
    train = write_pairs(sorted(set(pairs) - set(test)))
    cli("train", train, "--test", write_pairs(test), *flags, "--out", tmp_path)
    wanted, listed = defaultdict(set), defaultdict(list)
    for user, item in test:
        wanted[user].add(item)
    for row in rows("recommend", tmp_path, "--all", "-k", 20)[0]:
        listed[row["user"]].append(row["item"])
    figures = cli_json("evaluate", tmp_path, "-k", 3)["test"]
    for k in (3, 10, 20):
        recalls = [len(items & {*listed[user][:k]}) / len(items) for user, items in wanted.items()]
        assert 0 < sum(recalls) / len(recalls) == pytest.approx(figures[f"recall@{k}"], abs=1e-6)


def test_pairs_split_off_for_testing_are_not_offered(run, pairs):
    assert RunFolder(run).manifest().data.test_pairs > 0
    model = Recommender.load(run)
    offered = {(row.user, row.item) for row in model.stream(k=100)}
    assert offered == {(user, item) for user in model.users for item in model.items} - set(pairs)
