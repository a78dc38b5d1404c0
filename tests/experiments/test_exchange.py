"""A split for another library, and that library's lists."""

import csv
import math
from pathlib import Path

import numpy as np
import pytest

from tvdiff_pyg import Recommender
from tvdiff_pyg.runs import RunFolder
from tvdiff_pyg.storage.run_data import RunData


def read(path):
    with Path(path).open(encoding="utf-8", newline="") as file:
        return [*csv.reader(file)]


@pytest.fixture(scope="module")
def folder(tmp_path_factory, cli):
    """A file with awkward ids, its split, and a run on the same file."""
    folder, rng = tmp_path_factory.mktemp("exchange"), np.random.default_rng(0)
    rows = [
        f"u {rng.integers(20 + n // 20)},={rng.integers(50)}%é,{1.6e9 + 60 * n:.0f}"
        for n in range(600)
    ]
    (folder / "log.csv").write_text("\n".join(["user,item,timestamp", *rows]), "utf-8")
    cli("split", folder / "log.csv", "--out", folder / "split")
    cli("train", folder / "log.csv", "--model", "ease", "--out", folder / "run")
    return folder


def test_the_split_is_the_runs(folder, cli):
    data = RunData.load(RunFolder(folder / "run"))
    own = {"train": data.train, "validation": data.validation, "test": data.test}
    for name, pairs in own.items():
        header, *rows = read(folder / "split" / f"{name}.csv")
        wanted = {(data.ids.users[u], "'" + data.ids.items[i]) for u, i in pairs.edge_index.T}
        assert header == ["user", "item", "timestamp"] and {(u, i) for u, i, _ in rows} == wanted
    assert "exists" in cli("split", "demo", "--out", folder / "split", ok=False).stderr


def test_lists_on_an_exported_split_score_as_the_run_did(folder, cli, cli_json, tmp_path):
    split, run, lists = folder / "split", tmp_path / "run", tmp_path / "lists.csv"
    train = ("train", split / "train.csv", "--test", split / "test.csv", "--model", "ease")
    own = cli_json(*train, "--out", run)
    cli("recommend", run, "--all", "-k", 20, "--output", lists)
    scored = cli_json("evaluate", run, "--lists", lists)
    assert (scored["test"], scored["groups"]) == (own["test"], own["groups"])


def test_trec_files_give_the_runs_figures(folder, cli_json, tmp_path):
    own = cli_json("evaluate", folder / "run", "--trec", tmp_path)["test"]
    run, qrels = (
        [line.split() for line in (tmp_path / name).read_text("utf-8").splitlines()]
        for name in ("run.trec", "qrels.trec")
    )
    listed, hits = {(user, item) for user, _, item, *_ in run}, {}
    for user, _, item, _ in qrels:
        hits.setdefault(user, []).append((user, item) in listed)
    assert np.mean([*map(np.mean, hits.values())]) == pytest.approx(own["recall@20"])
    assert Recommender.load(folder / "run").evaluate(lists=tmp_path / "run.trec")["test"] == own


@pytest.mark.parametrize(
    "text",
    [
        "user,item,rank\n{0},{1},2\n{0},nothing,1\nnobody,{1},1",
        "\ufeffScore;Item;User\r\n1e-3;{1};{0}\r\n0,5;nothing;{0}",
    ],
)
def test_an_unknown_item_and_a_missing_list_are_misses(folder, cli, cli_json, tmp_path, text):
    _, *pairs = read(folder / "split" / "test.csv")
    (file := tmp_path / "lists.csv").write_text(text.format(*pairs[0]), "utf-8")
    users, wanted = len({row[0] for row in pairs}), sum(row[0] == pairs[0][0] for row in pairs)
    ideal = sum(1 / math.log2(rank + 2) for rank in range(min(wanted, 20)))
    figures = cli_json("evaluate", folder / "run", "--lists", file)["test"]
    assert figures["ndcg@20"] == pytest.approx(1 / math.log2(3) / ideal / users)
    notes = cli("evaluate", folder / "run", "--lists", file).stderr
    assert f"who score 0: {users - 1}." in notes and "which are misses: 1." in notes


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("user,item\na,b", "rank or score"),
        ("user,item,rank\na,b,1\na,b,2", "twice"),
        ("user,item,score\na,b,nan", "no number"),
        ("user,item,rank\n1,2,1", "ids look like"),
    ],
)
def test_bad_lists_are_refused(folder, cli, tmp_path, text, cause):
    (file := tmp_path / "lists.csv").write_text(text)
    refusal = cli("evaluate", folder / "run", "--lists", file, "--trec", tmp_path / "t", ok=False)
    assert cause in " ".join(refusal.stderr.split()) and not (tmp_path / "t").exists()


@pytest.mark.slow
def test_a_comparison_by_time_has_each_group_and_keeps_its_marks(folder, cli_json, tmp_path):
    models = ("--models", "ease,bpr-mf", "--epochs", 1)
    for row in cli_json("compare", folder / "log.csv", *models, "--out", tmp_path)["rows"]:
        for who, group in RunFolder(tmp_path / row["runs"][0]).result().groups.items():
            assert row["figures"][f"{who}_ndcg@20"]["mean"] == pytest.approx(group["ndcg@20"])
    markdown, latex = ((tmp_path / f"compare.{end}").read_text("utf-8") for end in ("md", "tex"))
    assert "Returning NDCG@20" in markdown and markdown.count("BPR-MF†") == 4
    assert latex.count("One seed of a random model}") == latex.count("toprule") == 4
