"""A program written against a release keeps working, and the surface grows only on purpose."""

import pytest

from tests.release import surface
from tests.release.record import PARTS


@pytest.mark.parametrize("part", PARTS)
def test_the_surface_is_the_recorded_one(part):
    recorded, current = surface.read(part), PARTS[part]()
    if broken := surface.breaks(recorded, current):
        pytest.fail("\n".join(["This breaks a promise:", *broken]), pytrace=False)
    if added := surface.additions(recorded, current):
        advice = "If these are meant to be public, run `python -m tests.release.record`:"
        pytest.fail("\n".join([advice, *added]), pytrace=False)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("(a, b=1)", "(a)"),
        ("(a, b=1)", "(a, c=1)"),
        ("(a, b=1)", "(a, b=2)"),
        ("(a, b=1)", "(a, b)"),
        ("(a, b=1)", "(a, *, b=1)"),
        ("(a, b=1)", "(a, /, b=1)"),
        ("(a, b=1)", "(a, c=0, b=1)"),
        ("(a, b=1)", "(a, b=1, *, c)"),
        ("(a, **more)", "(a)"),
        ("(a, *more)", "(a, b=1, *more)"),
        ("()", "attribute"),
        ("default 1 | int", "default 2 | int"),
        ("'csv' | 'jsonl'", "'csv'"),
        ("needs --user", "needs --user | needs --item"),
        ("score as number", "score as text"),
        ("score as number", "score"),
    ],
)
def test_an_incompatible_change_is_a_break(old, new):
    assert surface.breaks({"name": old.split(" | ")}, {"name": new.split(" | ")})


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("(a, b=1)", "(a, b=1, c=2, *, d=None, **more)"),
        ("(a, b=1)", "(a=0, b=1)"),
        ("(a, *, b=1, c=2)", "(a, c=2, b=1)"),
        ("'csv'", "'csv' | 'jsonl'"),
        ("'csv'", "text"),
        ("needs --item | text", "text | repeats"),
        ("reason", "reason as text"),
    ],
)
def test_a_compatible_change_is_an_addition(old, new):
    recorded, current = {"name": old.split(" | ")}, {"name": new.split(" | ")}
    assert not surface.breaks(recorded, current)
    assert surface.additions(recorded, current)


def test_recording_accepts_an_addition_but_never_a_removal(tmp_path):
    (tmp_path / "1.0").mkdir()
    (tmp_path / "1.0" / "commands.txt").write_text("train --seed: int\ntrain --out: text\n")
    current = {"train --out": ["text", "repeats"], "serve": []}
    assert surface.record("commands", current, tmp_path) == ["train --out: repeats", "serve"]

    recorded = surface.read("commands", tmp_path)
    assert surface.additions(recorded, current) == []
    assert surface.breaks(recorded, current) == ["train --seed is gone"]
