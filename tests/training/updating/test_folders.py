"""Where an update may write, and that one which was cut short can be given again."""

import os
import shutil
from itertools import count

import pytest

from tests.timed_shop import write_catalogue
from tvdiff_pyg.errors import RunError
from tvdiff_pyg.models import MODELS, Model
from tvdiff_pyg.runs import RunFolder
from tvdiff_pyg.training import resume, train, update


@pytest.mark.slow
def test_it_can_be_given_again_from_before_any_change_of_a_file(
    deployed, weeks, tmp_path, monkeypatch
):
    """The folder is copied before each rename and deletion, as a kill there would leave it."""
    rows, numbers, out = weeks.second.head(20), count(), tmp_path / "new"
    whole = update(deployed.path, rows, tmp_path / "whole")
    shutil.copytree(whole.path, out)
    (out / "result.json").unlink()  # So the clearing of an attempt is interrupted too.

    def copying_first(change):
        def changed(*arguments, **keywords):
            if os.path.exists(arguments[0]):  # noqa: PTH110
                shutil.copytree(out, tmp_path / "killed" / str(next(numbers)))
            return change(*arguments, **keywords)

        return changed

    with monkeypatch.context() as patch:
        for name in ("replace", "unlink"):
            patch.setattr(os, name, copying_first(getattr(os, name)))
        update(deployed.path, rows, out)
    killed = [*(tmp_path / "killed").iterdir(), out]
    assert len(killed) > 8
    for folder in killed:
        assert update(deployed.path, rows, folder).status().state == "finished"
        for file in whole.path.glob("*.safetensors"):
            assert (folder / file.name).read_bytes() == file.read_bytes()
        assert not list(folder.glob("*.partial"))


@pytest.mark.slow
def test_a_stopped_update_is_not_resumed_but_given_again(deployed, weeks, tmp_path):
    out = RunFolder(tmp_path / "new")
    with pytest.raises(KeyboardInterrupt):
        update(deployed.path, weeks.second, out.path, on_event=lambda _: out.request_stop())
    assert out.status().state == "stopped"
    for wrong in (resume, lambda path: train("demo", out=path), lambda path: update(path, "", "")):
        with pytest.raises(RunError, match="Give the same update again"):
            wrong(out.path)
    assert update(deployed.path, weeks.second, out.path).status().state == "finished"


def test_nothing_else_is_overwritten(deployed, weeks, tmp_path, contents):
    new, notes = update(deployed.path, weeks.second, tmp_path / "new"), tmp_path / "notes"
    notes.mkdir()
    (notes / "mine.txt").touch()
    before = contents(deployed), contents(new)
    for run, out, message in [
        (deployed.path, deployed.path, "never changes in place"),
        (deployed.path, deployed.path / "inner", "never changes in place"),
        (deployed.path, new.path, "holds a finished run"),
        (new.path, deployed.path, "holds a finished run"),
        (deployed.path, notes, "not empty"),
    ]:
        with pytest.raises(RunError, match=message):
            update(run, weeks.third, out)
    assert (contents(deployed), contents(new)) == before


def test_a_model_that_cannot_be_updated_says_so_before_reading(deployed, tmp_path, monkeypatch):
    monkeypatch.setattr(MODELS["tvdiff"], "warm_start", Model.warm_start)
    with pytest.raises(RunError, match=r"cannot be updated.*warm_start"):
        update(deployed.path, "no-such-file.csv", tmp_path / "new")
    assert not (tmp_path / "new").exists()


def test_a_model_of_hidden_items_cannot_be_updated(weeks, tmp_path):
    settings = {"model": "content-knn", "split": "items", "items": write_catalogue(tmp_path / "c")}
    with pytest.raises(RunError, match="new items alone"):
        update(train(weeks.first, settings, tmp_path / "old").path, "no-such.csv", tmp_path / "new")
