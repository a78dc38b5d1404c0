"""Opening a run that is damaged or too large, and copying one that is open."""

import copy
import gc
import json
import pickle
import re
import shutil
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
import torch

from tvdiff_pyg import Recommender
from tvdiff_pyg.errors import RunError, ServingError, TrainingError
from tvdiff_pyg.models import InnerProductScorer, Model, TVDiff
from tvdiff_pyg.ranking import stored
from tvdiff_pyg.storage import trained

OUT_OF_MEMORY = {
    "cuda": torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 2.00 GiB."),
    "runtime": torch.AcceleratorError("CUDA error: out of memory"),
    "cublas": RuntimeError("CUDA error: CUBLAS_STATUS_ALLOC_FAILED when calling `cublasCreate`"),
    "windows": RuntimeError("DefaultCPUAllocator: not enough memory: you tried to allocate 9"),
    "mmap": RuntimeError("unable to mmap 9 bytes from file <x>: Cannot allocate memory (12)"),
    "python": MemoryError(),
}


def raising(error):
    def fail(*_, **__):
        raise error

    return fail


@pytest.fixture
def copied(run, tmp_path):
    return shutil.copytree(run, tmp_path / "run")


@pytest.mark.parametrize("error", OUT_OF_MEMORY.values(), ids=OUT_OF_MEMORY)
@pytest.mark.parametrize(
    "step", [(trained, "build_model"), (Model, "load_weights"), (trained, "make_scorer")]
)
def test_running_out_of_memory_while_loading_says_so(torch_run, error, step, monkeypatch):
    monkeypatch.setattr(*step, raising(error))
    with pytest.raises(TrainingError, match=r"Out of memory on cpu\. The run is intact"):
        Recommender.load(torch_run, device="cpu")


@pytest.mark.parametrize("error", OUT_OF_MEMORY.values(), ids=OUT_OF_MEMORY)
def test_running_out_of_memory_in_an_indexs_denoiser_says_so(chained_run, error, monkeypatch):
    model = Recommender.load(chained_run, device="cpu")
    for step, ask in (
        ("reverse_chain", lambda: model.recommend("u1")),
        ("item_vectors", lambda: Recommender.load(chained_run, device="cpu")),
    ):
        monkeypatch.setattr(TVDiff, step, raising(error))
        with pytest.raises(TrainingError, match=r"Out of memory on cpu\. The run is intact"):
            ask()


@pytest.mark.parametrize("error", OUT_OF_MEMORY.values(), ids=OUT_OF_MEMORY)
def test_running_out_of_memory_while_serving_says_so(torch_run, error, tmp_path, monkeypatch):
    model = Recommender.load(torch_run, device="cpu")
    served = model._run.model
    served.scorer = InnerProductScorer(raising(error), served.scorer.items)
    monkeypatch.setattr(trained, "measure_test", raising(error))
    monkeypatch.setattr(model._run, "cosines", raising(MemoryError()))
    for ask in (
        lambda: model.recommend("u1"),
        lambda: next(model.stream()),
        lambda: model.recommend_basket("a1"),
        lambda: model.similar("a1"),
        lambda: model.explain("u1"),
        lambda: model.export(tmp_path),
        model.evaluate,
    ):
        with pytest.raises(TrainingError, match=r"Out of memory on cpu\. The run is intact"):
            ask()


@pytest.mark.parametrize(
    ("kind", "name"),
    [
        *(("torch_run", name) for name in ("best.safetensors", "pairs.safetensors", "ids.json")),
        *(("indexed_run", name) for name in ("index.safetensors", "ids.json")),
    ],
)
@pytest.mark.parametrize("harm", ["truncated", "deleted", "another run's"])
def test_a_damaged_file_is_named_and_restoring_it_works(
    kind, name, harm, stranger, request, tmp_path
):
    run = request.getfixturevalue(kind)
    model, copied = Recommender.load(run), shutil.copytree(run, tmp_path / "run")
    file = copied / name
    file.unlink()
    if harm == "truncated":
        file.write_bytes((run / name).read_bytes()[:-9])
    elif harm == "another run's":
        shutil.copy(stranger / name, file)
    with pytest.raises(RunError, match=rf"(?s){re.escape(str(file))} .*Restore it from a copy"):
        Recommender.load(copied)
    shutil.copy(run / name, file)
    assert Recommender.load(copied).recommend("u1") == model.recommend("u1")


@pytest.fixture(scope="module")
def stranger(train_on):
    return train_on({"u": "ab", "v": "bc"})


@pytest.mark.parametrize("command", [("recommend", "--all"), ("export",), ("evaluate",)])
def test_a_newer_format_names_the_release_to_install(cli, copied, command):
    manifest = json.loads((copied / "run.json").read_text())
    manifest |= {"format": 99, "versions": {"tvdiff-pyg": "99.1"}}
    (copied / "run.json").write_text(json.dumps(manifest))
    assert "to 99.1 or later" in cli(command[0], copied, *command[1:], ok=False).stderr


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's list of mapped files")
@pytest.mark.parametrize("kind", ["torch_run", "chained_run", "indexed_run"])
@pytest.mark.parametrize("platform", ["linux", "win32"])
def test_an_open_run_maps_only_its_index_and_on_windows_nothing(
    kind, platform, request, monkeypatch, tmp_path
):
    """Windows could not replace a mapped file, so serving would stop the run's training."""
    copied = shutil.copytree(request.getfixturevalue(kind), tmp_path / "run")
    monkeypatch.setattr(stored, "sys", SimpleNamespace(platform=platform))
    model = Recommender.load(copied)
    assert model.recommend("u1")
    mapped = re.findall(rf"{re.escape(str(copied))}/(.*)", Path("/proc/self/maps").read_text())
    assert mapped == ["index.safetensors"] * (kind == "indexed_run" and platform == "linux")


def test_an_open_run_stays_with_its_folder_when_a_link_moves(indexed_run, stranger, tmp_path):
    (link := tmp_path / "current").symlink_to(indexed_run)
    model = Recommender.load(link)
    link.unlink()
    link.symlink_to(stranger)
    assert len(model._run.model.log.user) == len(model._run.model.histories.item)


def test_loading_reads_no_optimiser_state(model, copied):
    checkpoints = list(copied.glob("*last.safetensors"))
    assert checkpoints
    for file in checkpoints:
        file.write_bytes(b"not a checkpoint")
    assert Recommender.load(copied).recommend("u1") == model.recommend("u1")
    (copied / "result.json").unlink()  # An unfinished run does not need it either.
    assert len(Recommender.load(copied).recommend("u1")) == 10


@pytest.mark.slow
def test_serving_never_imports_the_trainer(run, tmp_path):
    program = """
import sys
from tvdiff_pyg import Recommender
from tvdiff_pyg.cli.commands import make_app

model = Recommender.load(sys.argv[1])
model.recommend("u1"), model.similar("a1"), model.explain("u1"), model.evaluate()
model.export(sys.argv[2] + "/vectors"), model.save(sys.argv[2] + "/copy")
make_app()(["recommend", sys.argv[1], "--all"], standalone_mode=False)
sys.exit("tvdiff_pyg.training" in sys.modules)
"""
    done = subprocess.run([sys.executable, "-c", program, run, tmp_path], capture_output=True)
    assert done.returncode == 0, done.stderr


def test_serving_itself_imports_nothing_heavy():
    program = """
import sys
import tvdiff_pyg.server.process
from tvdiff_pyg import Recommender
from tvdiff_pyg.cli.commands import make_app

for command in ("recommend", "similar", "score", "audience", "explain", "export", "serve"):
    make_app(command)
Recommender()
heavy = {"torch", "torch_geometric", "scipy", "sklearn", "pyarrow"} & sys.modules.keys()
sys.exit(" ".join(heavy) or 0)
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True)
    assert done.returncode == 0, done.stderr


def test_pickling_a_trained_recommender_points_to_save(model):
    with pytest.raises(ServingError, match=r"save\(path\).*Recommender.load\(path\)"):
        pickle.dumps(model)


def test_an_untrained_recommender_can_be_sent_to_another_process(write_pairs):
    model = pickle.loads(pickle.dumps(Recommender("popularity", split="none")))
    assert model.fit(write_pairs([("u", "a"), ("v", "b")])).recommend("u")[0].item == "b"


@pytest.mark.parametrize("duplicate", [copy.copy, copy.deepcopy])
def test_a_copy_outlives_its_original(duplicate, write_pairs, tmp_path):
    model = Recommender("popularity", split="none").fit(write_pairs([("u", "a"), ("v", "b")]))
    twin = duplicate(model)
    model.fit(write_pairs([("w", "c")]))
    del model
    gc.collect()
    twin.save(tmp_path / "copy")
    assert twin.users == Recommender.load(tmp_path / "copy").users == ["u", "v"]


def test_a_recommender_goes_by_its_presets_title(model):
    assert repr(model) == "<Recommender TV-Diff+, 90 users, 36 items>"
    assert repr(Recommender(preset="paper")) == "<Recommender TV-Diff, untrained>"
