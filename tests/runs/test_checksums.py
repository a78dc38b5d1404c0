"""A finished run serves only the files with which it finished."""

import re
import shutil

import pytest
from safetensors.torch import load_file, save_file

from tvdiff_pyg import Recommender
from tvdiff_pyg.errors import RunError
from tvdiff_pyg.runs import RunFolder
from tvdiff_pyg.training import resume, train

SETTINGS = {"model": "bpr-mf", "epochs": 1, "device": "cpu"}


@pytest.fixture(scope="module")
def siblings(tmp_path_factory):
    root = tmp_path_factory.mktemp("siblings")
    return [train("demo", SETTINGS | {"seed": seed}, root / str(seed)) for seed in (0, 1)]


@pytest.fixture
def folder(siblings, tmp_path):
    return RunFolder(shutil.copytree(siblings[0].path, tmp_path / "run"))


def test_zeroed_weights_are_refused(folder):
    files = [file for file in folder.learnt_files() if file.exists()]
    for file in files:
        save_file({name: 0 * weight for name, weight in load_file(file).items()}, file)
    with pytest.raises(RunError, match=r"\.safetensors is damaged, or does not belong"):
        Recommender.load(folder.path)


def test_a_siblings_files_are_refused_by_name(folder, siblings):
    for file in (folder.best_file, folder.result_file):
        folder.verify(file)
        shutil.copy(siblings[1].path / file.name, file)
        with pytest.raises(RunError, match=re.escape(f"{file} is damaged, or does not belong")):
            folder.verify(file)


def test_a_file_that_the_run_never_had_is_refused(folder):
    shutil.copy(folder.best_file, folder.ranker_file)
    with pytest.raises(RunError, match=r"ranker\.safetensors is damaged"):
        folder.verify(folder.ranker_file)


def test_a_reopened_run_records_its_new_weights(folder):
    before = folder.manifest().checksums
    after = resume(folder.path, epochs=2).manifest().checksums
    assert after.keys() == before.keys() and after != before
    folder.verify(*(folder.path / name for name in after))


def test_a_trimmed_run_says_why_it_cannot_be_reopened(folder):
    folder.trim()
    with pytest.raises(RunError, match="which `trim` deletes"):
        resume(folder.path, epochs=2)
