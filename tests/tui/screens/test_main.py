"""Keys pressed on the main screen, over run folders that were written without training."""

import math
import re

import pytest

from benchmarks.made_up_runs import epoch, finish, write_run
from tvdiff_pyg.runs import Failed, Note, Stopped


async def test_every_state_is_told_and_a_new_run_appears_by_itself(root, dashboard):
    write_run(root / "a", 1)
    write_run(root / "b", 2).log.append(Failed(reason="Out of memory"))
    write_run(root / "c", 3).log.append(Stopped())
    finish(write_run(root / "d", model="popularity"))
    async with dashboard((160, 48)) as user:
        await user.sees("no epochs to plot")
        with write_run(root / "elsewhere", 4).locked():
            await user.sees("elsewhere", "running")
            states = [(run.name, run.state) for run in user.main_screen.table.runs]
            assert user.run.name == "d"
        assert states == [
            ("elsewhere", "running"),
            ("d", "finished"),
            ("c", "stopped"),
            ("b", "failed"),
            ("a", "dead"),
        ]
        await user.sees("✓ finished", "‖ stopped", "✗ failed", "Out of memory", "? dead")
        await user.until(lambda: "running" not in user.screen)
        await user.press("home", "down", "down")
        await user.sees("NDCG@20 · validation", "Free energy", "Energy–entropy path", "r Resume")


async def test_four_curves_show_in_a_small_terminal_with_no_key_pressed(root, dashboard):
    for name in "abcde":
        write_run(root / name, 20)
    async with dashboard() as user:
        await user.sees("Recall@20 · validation", "NDCG@20 · validation", "Energy ·", "Entropy ·")
        lines = user.screen.splitlines()
        for name in ("recall", "ndcg", "energy", "entropy"):
            x, y, width, height = user.main_screen.query_one(f"#{name}").region
            inked = [row for row in lines[y : y + height] if re.search("[⠁-⣿]", row[x : x + width])]
            assert len(inked) >= 4 and y + height < len(lines)


async def test_runs_are_overlaid_and_their_settings_compared(root, dashboard):
    write_run(root / "narrow", 5, hidden=8)
    write_run(root / "wide", 3, hidden=512)
    async with dashboard() as user:
        await user.press("space", "down", "k")
        await user.sees("NDCG@10")
        curves = user.chart("ndcg").curves
        assert [(c.label, c.colour, len(c.y)) for c in curves] == [
            ("wide denoiser", 0, 3),
            ("narrow denoiser", 1, 5),
        ]
        await user.press("2")
        await user.sees("Settings · 1 of", "hidden   512   8")
        await user.press("escape", "x")
        await user.sees("1 changed", "hidden *")


async def test_a_chart_fills_the_screen_and_is_read_by_epoch(root, dashboard):
    log = write_run(root / "a").log
    for number, score in enumerate([0.11, 0.33, 0.22], 1):
        log.append(epoch(number, score, best_epoch=min(number, 2)))
    async with dashboard() as user:
        await user.sees("denoiser 0.3300 at 2")
        await user.press("1", "f", "left", "left")
        await user.sees("at epoch 1", "● denoiser 0.1100")
        assert user.app.focused.region.size == (80, 23)
        await user.press("up")
        await user.sees("Energy–entropy path")
        assert "Runs" not in user.screen
        await user.press("escape")
        await user.sees("Runs · 1", "Energy–entropy path")


@pytest.mark.slow
async def test_odd_series_survive_a_tiny_terminal_and_both_themes(root, dashboard):
    log = write_run(root / "a").log
    for number, score in enumerate([math.nan, 0.2, math.inf, 0.2, math.nan], 1):
        log.append(epoch(number, score, losses={"loss": 1e12}))
    async with dashboard() as user:
        await user.sees("◆ denoiser nan")
        await user.pilot.resize_terminal(20, 6)
        await user.press("t", "1", "f", "down", "escape", "2", "3", "n", "escape", "?", "escape")
        await user.pilot.resize_terminal(160, 48)
        await user.press("1")
        await user.sees("● total 1e+12")
        assert not user.app.current_theme.dark


@pytest.mark.slow
async def test_names_and_messages_are_shown_as_text(root, dashboard):
    folder = write_run(root / "[" / "tmp]\x1b[31m", 1, source="[/tmp/x]")
    folder.log.append(Note(message="[/note]\x1b[1m"))
    folder.log.append(Failed(reason="[/why]\x1b[2J"))
    name = r"[/tmp]\x1b[31m"
    write_run(root / "other", 1)
    async with dashboard((160, 48)) as user:
        for keys, texts in [
            (["space", "down"], [f"─ {name} ─", f"◆ {name}", r"[/why]\x1b[2J"]),
            (["2"], ["[/tmp/x]"]),
            (["3"], [r"[/note]\x1b[1m"]),
            (["c"], [f"Copy of {name}", "[/tmp/x]"]),
            (["escape", "ctrl+p", *"[/t"], [f"Run: {name}"]),
        ]:
            await user.press(*keys)
            await user.sees(*texts)
            assert "\x1b" not in user.screen


@pytest.mark.slow
async def test_each_preset_of_tvdiff_has_its_own_name(root, dashboard):
    write_run(root / "a", 1, preset="paper")
    write_run(root / "b", 1)
    async with dashboard((160, 48)) as user:
        await user.sees("TV-Diff on demo", "TV-Diff+ on demo")
        await user.press("n", "down", "down", "down")
        await user.sees("TV-Diff+, which extends TV-Diff: Chen")
        await user.press("down", "right", "up")
        await user.sees("│ TV-Diff: Chen")


async def test_help_and_the_palette(root, dashboard):
    for name in ("zebra", "b", "c", "d", "e"):
        write_run(root / name, 1)
    async with dashboard() as user:
        await user.press("?")
        await user.sees("Select a run", "Training goes on")
        await user.press("escape", "ctrl+p", *"zeb")
        await user.sees("Run: zebra")
        await user.press("enter")
        await user.until(lambda: user.run.name == "zebra" and "Run: zebra" not in user.screen)
        await user.sees("zebra")


@pytest.mark.slow
async def test_the_mouse_selects_a_run_a_tab_and_a_setting(root, dashboard):
    write_run(root / "a", 1)
    write_run(root / "b", 1)
    async with dashboard() as user:
        await user.pilot.click("RunTable", offset=(5, 3))
        await user.pilot.click("TabBar", offset=(26, 0))
        await user.sees("Started on cpu")
        assert user.run.name == "a"
        await user.pilot.click("KeyBar", offset=(3, 0))
        await user.sees("New run", "Training")
        await user.pilot.click("SettingsEditor", offset=(5, 4))
        await user.press("7")
        await user.sees("epochs=7")


async def test_runs_can_be_ordered_by_score(root, dashboard):
    for name, score in (("middle", 0.2), ("best", 0.3), ("worst", 0.1)):
        finish(write_run(root / name), test={"ndcg@20": score})
    async with dashboard() as user:
        await user.press("o")
        await user.sees("best first")
        assert [run.name for run in user.main_screen.table.runs] == ["best", "middle", "worst"]
