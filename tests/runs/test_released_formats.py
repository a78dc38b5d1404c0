"""A run folder written by a release opens, whole, in every later one."""

import json
import shutil
import subprocess
import sys
from itertools import pairwise
from pathlib import Path

import pytest

from tests.fixtures.write_runs import LATER_ROWS, answers, course
from tvdiff_pyg import Recommender
from tvdiff_pyg.errors import RunError
from tvdiff_pyg.ranking.stored import INDEXED_FORMAT
from tvdiff_pyg.runs import FORMAT_VERSION, RunFolder
from tvdiff_pyg.serving import ServingWarning
from tvdiff_pyg.training import resume, update
from tvdiff_pyg.training.upgrading import upgrade

FIXTURES = Path(__file__).parents[1] / "fixtures"
EXPECTED = {
    file.relative_to(FIXTURES).with_suffix("").as_posix(): json.loads(file.read_bytes())
    for file in sorted(FIXTURES.glob("format-*/*.json"))
}
# Processors round differently, and training carries the difference on.
SERVING_TOLERANCE, TRAINING_TOLERANCE = 1e-5, 1e-3
OLDER = [name for name in EXPECTED if RunFolder(FIXTURES / name).manifest().format < INDEXED_FORMAT]
RELEARNT = [name for name in OLDER if getattr(RunFolder(FIXTURES / name).result(), "ranked", False)]
WITHOUT_TORCH = """
import sys
from tvdiff_pyg import Recommender
assert Recommender.load(sys.argv[1]).recommend("user-0") and "torch" not in sys.modules
"""

pytestmark = pytest.mark.filterwarnings("ignore:.*tvdiff-pyg upgrade")


@pytest.fixture
def copy_of(tmp_path):
    return lambda name: RunFolder(shutil.copytree(FIXTURES / name, tmp_path / "run"))


def assert_same_answers(found, expected, tolerance, figures_within=1e-5):
    for name, scores in expected["lists"].items():
        slack = tolerance * max(map(abs, scores.values()))
        assert found["lists"][name] == pytest.approx(scores, abs=slack), name
        in_found_order = [scores[item] for item in found["lists"][name]]
        assert all(first >= second - slack for first, second in pairwise(in_found_order)), name
    assert found["history"] == expected["history"]
    for figures in ("test", "popularity"):
        assert_has(found[figures], expected[figures], figures_within)


def assert_close_answers(found, expected):
    """For a ranker that is learnt again, here from the pairs of some fifty users."""
    tops = [
        ([*found["lists"][name]][:10], [*scores][:10]) for name, scores in expected["lists"].items()
    ]
    for name, scores in expected["lists"].items():
        assert found["lists"][name].keys() == scores.keys(), name
    assert sum(len({*ours} & {*theirs}) for ours, theirs in tops) >= 6 * len(tops)
    assert found["history"] == expected["history"]
    assert_has(found["popularity"], expected["popularity"])
    for metric in ("recall@10", "ndcg@20"):
        assert found["test"][metric] == pytest.approx(expected["test"][metric], rel=0.08)


def contents(path):
    return {file.name: file.read_bytes() for file in path.iterdir() if file.name != "lock"}


def assert_has(found, expected, tolerance=1e-5):
    assert {name: found[name] for name in expected} == pytest.approx(expected, rel=tolerance)


def test_every_format_has_runs():
    formats = {RunFolder(FIXTURES / name).manifest().format for name in EXPECTED}
    assert formats == set(range(1, FORMAT_VERSION + 1))


@pytest.mark.parametrize(
    "name",
    [pytest.param(name, marks=[pytest.mark.slow] * (name in RELEARNT[1:])) for name in EXPECTED],
)
def test_it_opens_whole_and_gives_the_same_answers(name, copy_of):
    folder = copy_of(name)
    assert folder.status().state == EXPECTED[name]["state"]
    assert len(folder.log.read()) == len(folder.log.path.read_bytes().splitlines())
    found, expected = answers(folder.path), EXPECTED[name]["opened"]
    if name in RELEARNT:
        assert_close_answers(found, expected)
    elif name == "format-3/deployed":
        # It stores the index that it serves. The one that it is judged by is built again.
        assert_same_answers(found, expected, SERVING_TOLERANCE, figures_within=0.005)
    else:
        assert_same_answers(found, expected, SERVING_TOLERANCE)
    assert contents(folder.path) == contents(FIXTURES / name)


@pytest.mark.slow
@pytest.mark.parametrize(
    "name", ["format-1/time-split", "format-2/lightgcn", "format-2/deployed", "format-2/updated"]
)
def test_an_upgraded_run_answers_as_the_old_one_does_when_it_is_opened(name, copy_of, tmp_path):
    old = copy_of(name)
    new = upgrade(old.path, tmp_path / "new")
    assert new.manifest().format == FORMAT_VERSION
    assert contents(old.path) == contents(FIXTURES / name)
    found = answers(new.path)
    assert found == answers(old.path)
    assert_has(found["test"], new.result().test)


@pytest.mark.slow
def test_the_command_that_an_old_run_names_saves_one_that_needs_no_torch(copy_of, cli, tmp_path):
    old, new = copy_of("format-2/deployed").path, tmp_path / "new"
    with pytest.warns(ServingWarning, match="tvdiff-pyg upgrade"):
        expected = Recommender.load(old).recommend("user-0")
    cli("upgrade", old, "--out", new)
    assert Recommender.load(new).recommend("user-0") == expected
    subprocess.run([sys.executable, "-c", WITHOUT_TORCH, new], check=True)


def test_upgrade_refuses_what_needs_none_and_overwrites_nothing(copy_of, tmp_path):
    old = copy_of("format-2/ease").path
    new = upgrade(old, tmp_path / "new").path
    for source, out, reason in (
        (new, tmp_path / "other", "already of format"),
        (FIXTURES / "format-2/stopped", tmp_path / "other", "not finished"),
        (old, new, "already exists"),
        (old, old, "own folder"),
    ):
        with pytest.raises(RunError, match=reason):
            upgrade(source, out)
    assert sorted(tmp_path.iterdir()) == [new, old]


@pytest.mark.slow
@pytest.mark.parametrize("name", ["updated", "ranker", "blend"])
def test_an_old_run_can_be_updated(name, copy_of, tmp_path):
    old, later = copy_of(f"format-2/{name}"), tmp_path / "later.csv"
    later.write_text(LATER_ROWS.replace("-01-", "-02-").replace("user-92", "newcomer"))
    new = update(old.path, later, tmp_path / "new")
    assert new.result().ranked == old.result().ranked and new.index_file.exists()
    assert {row.source for row in Recommender.load(new.path).recommend("newcomer")} == {"model"}
    assert contents(old.path) == contents(FIXTURES / "format-2" / name)


@pytest.mark.slow
@pytest.mark.parametrize("name", [name for name in EXPECTED if "resumed" in EXPECTED[name]])
def test_it_resumes_to_what_its_release_reached(name, copy_of):
    expected = EXPECTED[name]["resumed"]
    folder = resume(copy_of(name).path, epochs=expected["epochs"])
    found = course(folder.path)
    assert [epoch for epoch, _ in found["losses"]] == [epoch for epoch, _ in expected["losses"]]
    assert dict(found["losses"]) == pytest.approx(dict(expected["losses"]), rel=TRAINING_TOLERANCE)
    assert found["result"] == expected["result"]
    if folder.result().ranked:  # Rounding reorders the candidates that its training samples.
        assert_close_answers(answers(folder.path), expected)
    else:
        assert_same_answers(answers(folder.path), expected, TRAINING_TOLERANCE)


def test_a_run_from_before_a_setting_existed_keeps_its_figures(copy_of):
    folder = copy_of("run-v1")
    assert "neighbor_weight" not in folder.manifest().config.hyperparameters
    model = Recommender.load(folder.path, device="cpu")
    assert_has(model.evaluate()["test"], folder.result().test)

    resume(folder.path, epochs=4)
    epochs = [e.epoch for e in folder.log.read() if e.type == "epoch" and e.phase == "train"]
    assert epochs == [1, 2, 3, 4] and folder.result().refitted
