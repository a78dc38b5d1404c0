"""The tables of comparisons and searches."""

import json

import pytest

from benchmarks.made_up_runs import epoch, finish, write_run
from tests.release.shop import write_shop
from tvdiff_pyg.runs import Failed


@pytest.fixture
def shop(tmp_path):
    write_shop(tmp_path / "shop.csv")
    return tmp_path / "shop.csv"


async def test_jobs_are_a_live_table_and_enter_opens_a_run(root, dashboard):
    finish(write_run(root / "ease-seed0", model="ease"), test={"ndcg@20": 0.1})
    finish(write_run(root / "tvdiff-hidden_8-seed0", 2), test={"ndcg@20": 0.2})
    second = write_run(root / "tvdiff-hidden_8-seed1", 2)
    async with dashboard() as user:
        with second.locked():
            second.log.append(epoch(3))
            await user.sees("Jobs so far", "epoch 3/200")
            assert user.line_with("hidden_8 ") == "TV-Diff+ hidden_8 0.2000 epoch 3/200 1 0s"
            await user.press("down", "enter")
            await user.sees("Recall@20 · validation")
            assert user.run.name == "tvdiff-hidden_8-seed1"
            await user.press("e")
            finish(second, test={"ndcg@20": 0.4})
        await user.sees("0.3000 ± 0.1414")
        await user.press("o")
        await user.sees("best first", "Model · TV-Diff+")
        assert user.screen.index("TV-Diff+") < user.screen.index("EASE")


@pytest.mark.slow
async def test_a_report_is_shown_until_a_newer_job_comes(root, dashboard, cli, shop):
    models = ["--models", "popularity,itemknn", "--tune", "2", "--device", "cpu"]
    report = json.loads(cli("compare", shop, *models, "--out", root, "--json").stdout)
    row = report["rows"][1]
    ndcg = row["figures"]["ndcg@20"]
    async with dashboard() as user:
        await user.sees("Comparison on shop.csv", "Validation protocol")
        line = user.line_with("ItemKNN")
        assert line.startswith("ItemKNN {mean:.4f} {low:.4f} to {high:.4f}".format(**ndcg))
        assert "2 trials" in line
        await user.press("down")
        await user.sees(f"trial {row['tuning']['best_trial']} of 2  neighbors=")
        await user.press("enter")
        await user.sees("Test figures")
        assert [user.run.name] == row["runs"]
        await user.press("e")
        write_run(root / "ease-seed0", model="ease").log.append(Failed(reason="[/why]"))
        await user.sees("table 2 of 3")
        await user.press("left", "down", "down")
        await user.sees("Jobs so far", "failed", "[/why]", "differ in their data")


async def test_enter_on_a_trial_offers_to_train_it(root, dashboard, cli, shop, commands):
    search = ["tune", shop, "--model", "ease", "--device", "cpu", "--out", root / "ease.toml"]
    search += ["--min-user-items", "2", "--json"]
    first = json.loads(cli(*search, "--trials", "1").stdout)
    async with dashboard((160, 48)) as user:
        await user.sees("Trials of ease", f"1 preset   {first['preset_score']:.4f}")
        cli(*search, "--trials", "2")
        await user.until(lambda: user.screen.count("done") == 2)
        await user.press("down")
        await user.sees("Trial · 2")
        ridge = float(user.app.screen.table.rows[1].cells["ridge"])
        await user.press("enter")
        await user.sees("this trial's settings")
        await user.press("enter", "enter")
        await user.sees("shop-ease", "Runs · 1")
    given = dict(word.split("=") for word in commands[0][2:] if "=" in word)
    assert float(given["ridge"]) == pytest.approx(ridge, rel=0.01)
    assert (given["min_user_items"], commands[0][-1]) == ("2", str(shop))


async def test_the_search_written_last_is_shown_first(root, dashboard, cli, shop):
    root.mkdir()
    (root / "a.trials.jsonl").touch()
    cli("tune", shop, "--model", "ease", "--trials", "1", "--out", root / "ease.toml")
    async with dashboard() as user:
        await user.sees("Trials of ease", "table 1 of 2")
        await user.press("right")
        await user.sees("Trials of a", "No trial yet.")


async def test_among_other_runs_the_tables_wait_for_their_key(root, dashboard):
    write_run(root / "a", 1)
    async with dashboard() as user:
        await user.sees("Runs · 1")
        assert "e Tables" not in user.screen
        (root / "old").mkdir()
        (root / "old" / "[b].trials.jsonl").write_text("not\njson\n")
        await user.sees("e Tables")
        await user.press("e", "enter")
        await user.sees("Trials of [b] · old", "missing or damaged")
        await user.press("escape")
        await user.sees("Runs · 1")
