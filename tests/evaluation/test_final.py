"""Users who are new in the test window."""

import pytest
import torch

from tvdiff_pyg.evaluation import evaluate
from tvdiff_pyg.evaluation.final import measure_test
from tvdiff_pyg.evaluation.ranking import with_popularity_fallback
from tvdiff_pyg.interactions import Interactions
from tvdiff_pyg.interactions.windows import Window
from tvdiff_pyg.nn import SparseMatrix
from tvdiff_pyg.runs import RunFolder
from tvdiff_pyg.storage.trained import TrainedRun

# Item 3 is the most popular, then item 2. The last two users have no history.
HISTORIES = SparseMatrix.from_dense(torch.tensor([[0.0, 0, 1, 1], [0, 0, 0, 1], [0] * 4, [0] * 4]))


def pairs(*rows):
    return SparseMatrix.from_dense(torch.tensor(rows, dtype=torch.float))


def zeros(history, _):
    return torch.zeros(history.shape)


def measure(test, cutoffs=(10, 20)):
    window = Window(Interactions.of(HISTORIES), Interactions.of(test))
    return measure_test(with_popularity_fallback(zeros, HISTORIES), window, window, cutoffs)


def test_new_users_get_the_popular_items_and_are_reported_apart():
    test = pairs([1, 0, 0, 0], [1, 0, 0, 0], [0, 0, 0, 1], [0, 1, 1, 0])
    figures = measure(test, [1, 2]).figures
    new, returning = figures["groups"]["new"], figures["groups"]["returning"]
    assert (new["users"], new["recall@1"], new["recall@2"]) == (2, 0.5, 0.75)
    assert (returning["users"], returning["recall@1"], returning["recall@2"]) == (2, 1, 1)
    assert (figures["test"]["recall@1"], figures["test"]["recall@2"]) == (0.75, 0.875)
    assert new.keys() == returning.keys() == {"users", *figures["test"]}


def test_the_tally_counts_what_was_found_with_a_paired_interval():
    """Of 30 items, the lists hold 0 to 9. The best sellers of new users are 20 to 29."""
    seen, test = torch.zeros(5, 30), torch.zeros(5, 30)
    seen[0, 20:] = seen[1, 20] = seen[4, 20:25] = 1
    test[1, [0, 1, 15]] = test[2, [0, 1, 2, 3]] = test[3, [0, 25]] = test[4, [25, 15]] = 1
    window = Window(
        Interactions.of(SparseMatrix.from_dense(seen)),
        Interactions.of(SparseMatrix.from_dense(test)),
    )
    groups = measure_test(zeros, window, window).figures["backtest"].groups
    counts = {name: (group.users, group.pairs, group.found) for name, group in groups.items()}
    assert counts == {"all": (4, 11, 7), "new": (2, 6, 5), "returning": (2, 5, 2)}
    new = groups["new"]  # Their leads are 4 - 0 and 1 - 1, and Student's t is 12.706.
    assert new.baselines == {"popularity": 1}
    assert new.margins == {"popularity": pytest.approx(12.706 * 8**0.5 * 2**0.5, rel=1e-4)}


def test_an_empty_group_has_no_figures():
    test = pairs([0, 1, 0, 0], [1, 0, 0, 0], [0] * 4, [0] * 4)
    figures = measure(test).figures
    assert figures["groups"] == {
        "new": {"users": 0, **dict.fromkeys(figures["test"])},
        "returning": {"users": 2, **figures["test"]},
    }


def test_evaluate_measures_the_scorer_that_it_is_given():
    test = pairs([0] * 4, [0] * 4, [1, 0, 0, 0], [1, 0, 0, 0])
    assert evaluate(zeros, HISTORIES, test, [1])["recall@1"] == 1


def test_a_time_split_gives_new_users_the_fallback_in_every_figure(cli, cli_json, tmp_path):
    """Eight newcomers buy the best seller, which comes last of 41 items in any order of ids."""
    rows = [(f"u{n}", f"i{(n + step) % 40:02}", 1) for n in range(40) for step in range(2)]
    rows += [(f"u{n}", "z", 2) for n in range(30)]
    rows += [(f"new{n}", "z", 3) for n in range(8)]
    rows += [(f"u{n}", f"i{n + 2:02}", 3) for n in range(20)]
    file, run = tmp_path / "orders.csv", tmp_path / "run"
    file.write_text("user,item,timestamp\n" + "".join(f"{u},{i},{t}\n" for u, i, t in rows))
    flags = ("--split", "time", "--protocol", "paper", "--preset", "paper", "--hidden", 8)
    result = cli_json("train", file, *flags, "--epochs", 1, "--device", "cpu", "--out", run)

    new, returning = result["groups"]["new"], result["groups"]["returning"]
    assert (new["users"], new["ndcg@20"], returning["users"]) == (8, 1, 20)
    assert result["test"]["ndcg@20"] == pytest.approx((8 + 20 * returning["ndcg@20"]) / 28)
    assert RunFolder(run).status().last_epoch.metrics == result["test"]
    table = cli("resume", run).stdout
    assert "new (8)" in table and "returning (20)" in table


def test_a_sample_of_the_test_users_is_measured_as_they_are_among_all(cli, cli_json, tmp_path):
    flags = ("train", "demo", "--model", "itemknn", "--device", "cpu", "--out")
    cli(*flags, tmp_path / "all")
    shown = cli(*flags, tmp_path / "some", "--set", "test_users=50").stdout
    assert "at most 50 users" in " ".join(shown.split())

    whole, sample = (TrainedRun.load(tmp_path / name, "cpu") for name in ("all", "some"))
    sampled = torch.isin(whole.test_users, sample.test_users)
    assert sampled.sum() == 50 < len(sampled)
    expected = whole.measure().per_user["ndcg@20"][sampled].mean().item()
    for result in (cli_json("resume", tmp_path / "some"), cli_json("evaluate", tmp_path / "some")):
        assert result["test"]["ndcg@20"] == pytest.approx(expected, rel=1e-5)
        assert result["groups"]["returning"]["users"] == 50
