import io
from itertools import count

import pytest
from rich.console import Console

from tvdiff_pyg import progress
from tvdiff_pyg.cli import task_bar
from tvdiff_pyg.progress import Headway, Task, listening, tracked, unheard


@pytest.fixture
def clock(monkeypatch):
    now = [0.0]
    monkeypatch.setattr(progress, "monotonic", lambda: now[0])
    return now


def work(clock, steps, seconds, name="Adding"):
    for _ in tracked(range(steps), steps, name):
        clock[0] += seconds


def test_the_time_left_follows_from_the_pace_so_far():
    assert Headway("Adding", 1, 4, seconds=30).words == "25% done, 0:01:30 left"
    assert Headway("Reading", 12_000, None, seconds=30).words == "12,000 rows so far"


def test_only_a_long_task_with_a_name_is_heard_and_then_once_a_second(clock):
    heard = []
    with listening(heard.append):
        work(clock, 3, 0.25)
        work(clock, 9, 1, name="")
        with unheard():
            work(clock, 9, 1)
        assert not heard
        work(clock, 5, 0.5)
    assert [(each.done, each.seconds, each.is_finished) for each in heard] == [
        (2, 1, False),
        (4, 2, False),
        (5, 2.5, True),
    ]


def test_a_task_of_unknown_length_also_ends(clock):
    heard, task = [], Task("Reading")
    with listening(heard.append):
        clock[0] += 2
        task.reach(7)
        task.finish()
    assert [each.is_finished for each in heard] == [False, True]


def test_a_pipe_gets_at_most_twenty_lines_of_a_task(clock, capsys):
    with task_bar.showing_tasks():
        work(clock, 1000, 1)
    lines = capsys.readouterr().err.splitlines()
    assert lines[0] == "Adding: 0% done, 0:16:37 left"
    assert 18 <= len(lines) <= 20


def test_a_terminal_gets_a_bar_in_which_a_name_stays_text(monkeypatch):
    screen = Console(file=io.StringIO(), force_terminal=True, width=80, color_system=None)
    monkeypatch.setattr(task_bar, "err", screen)
    monkeypatch.setattr(progress, "monotonic", count().__next__)
    with task_bar.showing_tasks():
        Task("Reading [bold]a.csv", total=4).reach(2)
    assert "Reading [bold]a.csv ━" in screen.file.getvalue()
    assert "50% done, 0:00:02 left" in screen.file.getvalue()
