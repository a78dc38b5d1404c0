"""Two writers of one path, made to overlap at the worst moment."""

import io
import json
import shutil
import threading
from dataclasses import astuple

import numpy as np
import pytest

from tvdiff_pyg import Recommender
from tvdiff_pyg.errors import RunError
from tvdiff_pyg.runs import atomic
from tvdiff_pyg.serving import Item
from tvdiff_pyg.serving.output import Output

pytestmark = pytest.mark.filterwarnings("ignore::tvdiff_pyg.serving.ServingWarning")


@pytest.mark.parametrize("suffix", ["csv", "jsonl", "parquet", "txt"])
def test_two_writers_of_one_output_leave_one_whole_file(tmp_path, suffix):
    def write(name, records):
        path = tmp_path / f"{name}.{suffix}"
        Output.choose(path, None, True).write(
            map(astuple, records), ["item", "title"], io.StringIO()
        )
        return path.read_bytes()

    slow, quick = [Item("slow", "")] * 9000, [Item("quick", "")] * 3000

    def interrupted():
        yield from slow[:6000]
        assert write("same", quick) == write("quick", quick)
        yield from slow[6000:]

    assert write("same", interrupted()) == write("slow", slow)
    assert {file.stem for file in tmp_path.iterdir()} == {"same", "slow", "quick"}


def test_two_exports_leave_one_runs_files(model, train_on, tmp_path, monkeypatch):
    other = Recommender.load(train_on({"u": "ab", "v": "bc"}))
    rival = threading.Thread(target=other.export, args=[tmp_path])
    replace = atomic.replace

    def replace_and_let_the_rival_try(source, target):
        replace(source, target)
        if rival.ident is None:
            rival.start()
            rival.join(0.5)  # It cannot finish until this export has.

    monkeypatch.setattr(atomic, "replace", replace_and_let_the_rival_try)
    model.export(tmp_path)
    rival.join()
    about = json.loads((tmp_path / "vectors.json").read_text())
    for side, count in (("user", 2), ("item", 3)):
        ids = json.loads((tmp_path / f"{side}_ids.json").read_text())
        assert len(np.load(tmp_path / f"{side}_vectors.npy")) == len(ids) == count
        assert about[f"{side}s"] == count


def test_of_two_saves_the_first_to_finish_stays(model, train_on, tmp_path, monkeypatch):
    other, copytree = Recommender.load(train_on({"u": "ab"}, "popularity")), shutil.copytree

    def copy_after_the_rival(*arguments, **options):
        monkeypatch.setattr(shutil, "copytree", copytree)
        other.save(tmp_path / "copy")
        return copytree(*arguments, **options)

    monkeypatch.setattr(shutil, "copytree", copy_after_the_rival)
    with pytest.raises(RunError, match="already exists"):
        model.save(tmp_path / "copy")
    assert Recommender.load(tmp_path / "copy").users == ["u"]
    assert [path.name for path in tmp_path.iterdir()] == ["copy"]
