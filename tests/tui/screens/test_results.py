"""The Results tab, on made-up results and on the run folders of earlier releases."""

import shutil
from pathlib import Path

import pytest

from benchmarks.made_up_runs import epoch, finish, write_run

FIXTURES = Path(__file__).parents[2] / "fixtures"


def scores(recall, ndcg, **more):
    return {"recall@20": recall, "ndcg@20": ndcg, **more}


async def test_figures_groups_time_and_signals_all_fit_a_small_terminal(root, dashboard):
    finish(
        write_run(root / "a", 2),
        test=scores(0.31, 0.3),
        groups={"new": scores(0.11, 0.12, users=1200), "returning": scores(0.41, 0.42, users=34)},
        popularity=scores(0.05, 0.1),
        recent_popularity=scores(0.21, 0.2),
        ranked=True,
        signal_shares={"item_graph": 0.75, "[/trend]": 0.25, "user": 0},
        train_seconds=90,
        ranker_seconds=30,
    )
    async with dashboard() as user:
        await user.press("5")
        await user.sees("Test figures · 1,234 users", "Where the time went · 2m 00s", "leans on")
        assert user.line_with("0.3100  ") == "TV-Diff+ 0.3100 0.3000"
        assert user.line_with("new users") == "1,200 new users 0.1100 0.1200"
        assert user.line_with("returning") == "34 returning users 0.4100 0.4200"
        assert user.line_with("Popularity") == "Popularity 0.0500 0.1000"
        assert user.line_with("Recent") == "Recent best sellers 0.2100 0.2000"
        assert user.line_with("item graph") == "training 1m 30s item graph 75%"
        assert user.line_with("[/trend]") == "the ranker 30s [/trend] 25%"
        await user.press("end")
        await user.sees("3.00 times that of popularity, and 1.50 times")


async def test_the_results_appear_when_the_run_finishes(root, dashboard):
    folder = write_run(root / "a", 2)
    async with dashboard() as user:
        await user.press("5")
        await user.sees("did not finish")
        with folder.locked():
            folder.log.append(epoch(3))
            await user.sees("Results appear when")
            finish(folder, test={})
        await user.sees("Nothing was held out")


@pytest.mark.slow
async def test_an_older_run_shows_what_it_has(root, dashboard):
    for manifest in FIXTURES.rglob("run.json"):
        shutil.copytree(manifest.parent, root / "-".join(manifest.parts[-3:-1]))
    async with dashboard((160, 48)) as user:
        await user.press("5", "escape")
        for _ in range(len(user.main_screen.table.runs)):
            if result := user.run.result:
                title = "The parent run" if result.update else "Test figures"
                await user.sees(title, f" {result.test['ndcg@20']:.4f}  ━", "time went")
                assert ("leans on" in user.screen) == bool(result.signal_shares)
                assert ("Recent best" in user.screen) == bool(result.recent_popularity)
            else:
                await user.sees("did not finish")
            await user.press("down")


async def test_carts_and_an_outside_metric_are_shown(root, dashboard):
    own, cart = scores(0.31, 0.3, **{"f1@20": 0.123}), scores(0.5, 0.4)
    finish(write_run(root / "a", 2), test=own, cart=cart, cart_baseline=scores(0.25, 0.2))
    async with dashboard() as user:
        await user.press("5")
        await user.sees("The rest of a cart", "F1@20")
        assert user.line_with("0.3100  ") == "TV-Diff+ 0.3100 0.3000 0.1230"
        assert user.line_with("0.5000") == "TV-Diff+ 0.5000 0.4000"
        assert user.line_with("Cosine") == "Cosine over orders 0.2500 0.2000"
