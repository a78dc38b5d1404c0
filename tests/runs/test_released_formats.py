"""A run folder written by a release opens, whole, in every later one."""

import json
import shutil
from itertools import pairwise
from pathlib import Path

import pytest

from tests.fixtures.write_runs import answers, course
from tvdiff_pyg import Recommender
from tvdiff_pyg.runs import FORMAT_VERSION, RunFolder
from tvdiff_pyg.training import resume

FIXTURES = Path(__file__).parents[1] / "fixtures"
EXPECTED = {
    file.relative_to(FIXTURES).with_suffix("").as_posix(): json.loads(file.read_bytes())
    for file in sorted(FIXTURES.glob("format-*/*.json"))
}
# Processors round differently, and training carries the difference on.
SERVING_TOLERANCE, TRAINING_TOLERANCE = 1e-5, 1e-3


@pytest.fixture
def copy_of(tmp_path):
    return lambda name: RunFolder(shutil.copytree(FIXTURES / name, tmp_path / "run"))


def assert_same_answers(found, expected, tolerance):
    for name, scores in expected["lists"].items():
        slack = tolerance * max(map(abs, scores.values()))
        assert found["lists"][name] == pytest.approx(scores, abs=slack), name
        in_found_order = [scores[item] for item in found["lists"][name]]
        assert all(first >= second - slack for first, second in pairwise(in_found_order)), name
    assert found["history"] == expected["history"]
    for figures in ("test", "popularity"):
        assert_has(found[figures], expected[figures])


def assert_has(found, expected):
    assert {name: found[name] for name in expected} == pytest.approx(expected, rel=1e-5)


def test_every_format_has_runs():
    formats = {RunFolder(FIXTURES / name).manifest().format for name in EXPECTED}
    assert formats == set(range(1, FORMAT_VERSION + 1))


@pytest.mark.parametrize("name", EXPECTED)
def test_it_opens_whole_and_gives_the_same_answers(name, copy_of):
    folder = copy_of(name)
    assert folder.status().state == EXPECTED[name]["state"]
    assert len(folder.log.read()) == len(folder.log.path.read_bytes().splitlines())
    assert_same_answers(answers(folder.path), EXPECTED[name]["opened"], SERVING_TOLERANCE)
    for file in (FIXTURES / name).iterdir():
        assert (folder.path / file.name).read_bytes() == file.read_bytes()


@pytest.mark.slow
@pytest.mark.parametrize("name", [name for name in EXPECTED if "resumed" in EXPECTED[name]])
def test_it_resumes_to_what_its_release_reached(name, copy_of):
    expected = EXPECTED[name]["resumed"]
    folder = resume(copy_of(name).path, epochs=expected["epochs"])
    found = course(folder.path)
    assert [epoch for epoch, _ in found["losses"]] == [epoch for epoch, _ in expected["losses"]]
    assert dict(found["losses"]) == pytest.approx(dict(expected["losses"]), rel=TRAINING_TOLERANCE)
    assert found["result"] == expected["result"]
    assert_same_answers(answers(folder.path), expected, TRAINING_TOLERANCE)


def test_a_run_from_before_a_setting_existed_keeps_its_figures(copy_of):
    folder = copy_of("run-v1")
    assert "neighbor_weight" not in folder.manifest().config.hyperparameters
    model = Recommender.load(folder.path, device="cpu")
    assert_has(model.evaluate()["test"], folder.result().test)

    resume(folder.path, epochs=4)
    epochs = [e.epoch for e in folder.log.read() if e.type == "epoch" and e.phase == "train"]
    assert epochs == [1, 2, 3, 4] and folder.result().refitted
