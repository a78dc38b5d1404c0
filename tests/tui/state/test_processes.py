"""The dashboard against real training and lookup processes."""

import shutil
import subprocess
import time
from pathlib import Path

import psutil
import pytest

from benchmarks.made_up_runs import write_run
from benchmarks.terminal import Terminal
from tvdiff_pyg import Recommender
from tvdiff_pyg.errors import RunError
from tvdiff_pyg.runs import RunFolder
from tvdiff_pyg.tui import train_in_dashboard
from tvdiff_pyg.tui.state.train_process import TrainRequest

SLOW = 180  # A new process imports torch, perhaps on a busy machine.
ENDLESS = {"epochs": 10**6, "patience": 10**6, "hidden": 8}


@pytest.fixture
def orders(tmp_path):
    path = tmp_path / "orders.csv"
    items = ["[/tmp/x]", "\x1b[31mred", *(f"i{number}" for number in range(28))]
    rows = [f"u{user},{items[(user + step) % 30]}" for user in range(30) for step in range(12)]
    path.write_text("\n".join(["user,item", *rows]))
    return path


def epochs_in(folder):
    return [event.epoch for event in folder.log.read() if event.type == "epoch"]


def wait_until(condition):
    deadline = time.monotonic() + SLOW
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


@pytest.mark.slow
async def test_start_watch_quit_reattach_stop_and_resume(root, dashboard, orders, monkeypatch):
    monkeypatch.setattr(subprocess.Popen, "terminate", subprocess.Popen.kill)  # as on Windows

    def points(user):
        return sum(len(curve.y) for curve in user.chart("ndcg").curves)

    write_run(root / "earlier", source=str(orders), **ENDLESS)
    async with dashboard() as user:
        await user.press("c", "enter", "enter")
        await user.sees("starting")
        await user.until(lambda: points(user) >= 2, SLOW)
        await user.sees("running", "time left", "memory")  # The speed needs a wider screen.
        folder, seen = user.run.folder, points(user)
        await user.press("q")
    assert folder.is_live()

    async with dashboard() as user:
        await user.until(lambda: points(user) > seen)
        await user.press("s", "enter")
        await user.sees("stopped", "Press r to resume")
        assert not folder.is_live()
        stopped_at = epochs_in(folder)[-1]
        await user.press("r")
        await user.until(lambda: points(user) > stopped_at + 1, SLOW)
        user.run.child.process.kill()
        await user.sees("dead", "without recording why")
        (curve,) = user.chart("ndcg").curves
        assert list(curve.epochs) == epochs_in(folder) == list(range(1, len(curve.y) + 1))


@pytest.mark.slow
def test_training_outlives_a_lost_link_and_the_dashboard_never_loads_torch(root, orders):
    folder = RunFolder(root / "a")
    options = [f"--{name}={value}" for name, value in ENDLESS.items()]
    command = ["train", str(orders), "--dashboard", "--out", str(folder.path), *options]
    try:
        with Terminal("-X", "importtime", "-m", "tvdiff_pyg", *command) as terminal:
            terminal.wait_for("time left", SLOW)
            (trainer,) = psutil.Process(terminal.process.pid).children()
            terminal.press("2")
            terminal.wait_for("Meaning")
        assert b" textual.app" in terminal.output
        assert b" torch._C" not in terminal.output
        seen = len(epochs_in(folder))
        wait_until(lambda: len(epochs_in(folder)) > seen + 1)
        assert trainer.is_running()
    finally:
        folder.request_stop()
    wait_until(lambda: folder.status().state == "stopped")


@pytest.mark.slow
async def test_a_run_that_fails_before_it_has_a_manifest_says_why(dashboard, orders):
    async with dashboard() as user:
        user.main_screen.start(TrainRequest(str(orders), {"hidden": "wide"}))
        await user.sees("failed", "Bad setting hidden='wide'", seconds=SLOW)
        await user.press("c")
        await user.sees("Copy of orders-tvdiff", "Bad setting hidden='wide'")


async def test_a_run_can_be_cancelled_while_it_loads(dashboard, orders):
    async with dashboard() as user:
        user.main_screen.start(TrainRequest(str(orders), ENDLESS))
        user.run.stop()
        await user.sees("stopped", "Cancelled")
        assert user.run.child is None


@pytest.mark.slow
async def test_a_user_is_looked_up(root, dashboard, orders, cli):
    cli("train", orders, "--model", "popularity", "--out", root / "a")
    listed = cli("recommend", root / "a", "--user", "u0", "-k", "1", "--format", "csv")
    best = listed.stdout.splitlines()[1].split(",")[2]
    async with dashboard((160, 48)) as user:
        await user.press("4", "u", "0", "enter")
        await user.until(lambda: "Asking" not in user.screen, SLOW)
        await user.sees("History of u0 · 12 items", "[/tmp/x]", r"\x1b[31mred")
        recommendations = user.main_screen.query_one("#recommendations")
        assert (recommendations.row_count, recommendations.get_row_at(0)[2].plain) == (18, best)
        await user.sees("No single item of the history", seconds=SLOW)
        await user.press(*"[/who]", "enter")
        await user.sees("'[/who]'")
        alive = (p for p in psutil.Process().children() if p.status() != psutil.STATUS_ZOMBIE)
        (child,) = [p for p in alive if "lookup" in p.cmdline()]
    assert not child.is_running()


@pytest.mark.slow
async def test_the_lookup_says_why_each_item_is_there(root, dashboard):
    run = shutil.copytree(Path(__file__).parents[2] / "fixtures/format-2/ranked", root / "a")
    model = Recommender.load(run, device="cpu")
    name = RunFolder(run).ids().users[0]
    second = model.recommend(name, 2)[1].item
    signal, cause = model.explain_signals(name, second)[0], model.explain(name, second)[0]
    async with dashboard((160, 48)) as user:
        await user.press("4", "enter")
        await user.sees("What each signal adds", seconds=SLOW)
        await user.press("down", "down")
        await user.sees(f"Why {second}", "What it owes to items of the history", seconds=SLOW)
        why = [line.plain.split() for line in user.main_screen.query_one("#why").draw(200, 0)]
    *words, effect, _ = why[1]
    assert " ".join(words) == signal.signal
    assert float(effect) == pytest.approx(signal.effect, abs=0.006)
    assert why[why.index([]) + 2][0] == (cause.title or cause.item).split()[0]


def test_without_a_terminal_nothing_is_started(root, cli, monkeypatch):
    monkeypatch.setattr("os.isatty", lambda _: False)
    for command in (["dashboard"], ["train", "demo", "--dashboard", "--out"]):
        assert "needs a terminal" in cli(*command, root, ok=False).stderr
    assert not root.exists()


def test_an_existing_run_is_not_trained_over(root):
    with pytest.raises(RunError, match=r"already holds a run.* another out="):
        train_in_dashboard("demo", {}, write_run(root / "a").path)
