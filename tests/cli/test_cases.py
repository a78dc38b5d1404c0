"""Small files as shops have them, through the commands, with the default model and no flags."""

import json
import shutil
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow

CASES = Path(__file__).parents[1] / "fixtures" / "cases"


@pytest.fixture(scope="module")
def trained(cli, tmp_path_factory):
    def train(name, *flags):
        run = tmp_path_factory.mktemp("cases") / "run"
        cli("train", CASES / name, "--out", run, *flags)
        return run

    return train


@pytest.fixture
def listed(cli):
    def items(run, *flags):
        lines = cli("recommend", run, *flags, "--format", "jsonl").stdout.splitlines()
        return {json.loads(line)["item"] for line in lines}

    return items


@pytest.mark.parametrize(
    ("name", "flags", "expected"),
    [
        ("returns.csv", (), {"pot"}),
        ("clicked-zero.csv", (), {"pot"}),
        ("events-with-removals.csv", (), {"pot"}),
        ("dislike.csv", (), {"pot", "jam"}),
        ("one-star.csv", ("--min-rating", 4), {"pot", "jam"}),
    ],
)
def test_what_was_sent_back_or_turned_down_is_not_listed(trained, listed, name, flags, expected):
    assert listed(trained(name, *flags), "--user", "u1") == expected


def test_an_update_knows_whole_ids_that_were_saved_as_floats(trained, cli_json, tmp_path):
    new = CASES / "update-float-ids.csv"
    added = cli_json("update", trained("whole-ids.csv"), new, "--out", tmp_path)["update"]
    assert (added["rows"], added["users"], added["items"]) == (3, 0, 0)


def test_empty_allowed_pairs_and_a_siblings_index_are_refused(cli, trained):
    run, sibling = trained("shop.csv"), trained("shop-sibling.csv")
    for name, cause in (("empty", "is empty"), ("header-only", "name no user")):
        pairs = CASES / f"allow-pairs-{name}.csv"
        assert cause in cli("recommend", run, "--all", "--allow-pairs", pairs, ok=False).stderr
    shutil.copy(sibling / "index.safetensors", run)
    assert "index.safetensors" in cli("recommend", run, "--all", ok=False).stderr
