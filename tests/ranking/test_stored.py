"""The index on disk: what opens, what is refused, and what opening it needs."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from safetensors.numpy import load_file

import tvdiff_pyg
from tests.ranking import kits
from tests.ranking.forging import FORGERIES, forge
from tvdiff_pyg import Recommender
from tvdiff_pyg.errors import RunError
from tvdiff_pyg.ranking import kernels
from tvdiff_pyg.storage.trained import TrainedRun
from tvdiff_pyg.training import train

ROOT = Path(__file__).parents[2]
FILES = ["index.safetensors", "ranker.safetensors"]
DAMAGE = {
    "a changed bit": lambda data: data[:-9] + bytes([data[-9] ^ 1]) + data[-8:],
    "truncated": lambda data: data[: len(data) // 2],
    "empty": lambda data: b"",
    "zeroed": lambda data: data[: len(data) // 2].ljust(len(data), b"\0"),
}
SERVING = """
import sys
from tvdiff_pyg import Recommender

model = Recommender.load(sys.argv[1])
assert model.recommend("u1") and model.recommend("u1", recent="7a") and model.together("7a")
assert model.recommend_basket("7a") and model.similar("7a") and model.explain("u1")
assert not {"torch", "sklearn", "tvdiff_pyg.training", "tvdiff_pyg.models.base"} & {*sys.modules}
"""


def python(*arguments, cwd=ROOT, **environment):
    command = [sys.executable, *map(str, arguments)]
    done = subprocess.run(
        command, cwd=cwd, env=os.environ | environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr[-3000:]
    return done.stdout


def test_the_stored_index_scores_as_one_that_is_built_afresh(run, pipeline, histories):
    loaded = TrainedRun.load(run.path, "cpu")
    fresh = TrainedRun(loaded.config, loaded.data, loaded.model, loaded.ranker, loaded.phase)
    assert_array_equal(pipeline(histories).scores, fresh.pipeline(fresh.known.histories).scores)


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize("damage", [*DAMAGE, "missing"])
def test_a_damaged_file_is_refused_by_name(copy, name, damage):
    data = (file := copy.path / name).read_bytes()
    file.unlink()
    if damage in DAMAGE:
        file.write_bytes(DAMAGE[damage](data))
    with pytest.raises(RunError, match=rf"{name} is (missing or )?damaged"):
        Recommender.load(copy.path)


@pytest.mark.slow
def test_a_siblings_files_are_refused_by_name(copy, catalogue, tmp_path):
    settings = kits.SMALL | {"items": catalogue, "seed": 1}
    sibling = train(kits.lines(), settings, tmp_path / "sibling")
    for name in reversed(FILES):
        shutil.copy(sibling.path / name, copy.path)
        with pytest.raises(RunError, match=f"{name} is damaged, or does not belong"):
            Recommender.load(copy.path)


@pytest.mark.parametrize(
    ("name", "forgery"),
    [
        *(
            ("item_graph.links.target", forgery)
            for forgery in sorted(FORGERIES.keys() - {"backwards"})
        ),
        *(("item_graph.links.start", forgery) for forgery in FORGERIES),
        ("item_graph.links.value", "narrow"),
        ("item_graph.links.num_targets", "short"),
        ("known.histories.start", "too high"),
    ],
)
def test_links_that_leave_their_arrays_are_refused_despite_a_valid_checksum(copy, name, forgery):
    arrays = load_file(copy.index_file)
    forge(copy, copy.index_file, arrays | {name: FORGERIES[forgery](arrays[name])})
    with pytest.raises(RunError, match=r"index\.safetensors is missing or damaged"):
        Recommender.load(copy.path)


@pytest.mark.slow
def test_no_forged_array_makes_a_kernel_read_out_of_bounds(copy, tmp_path):
    checking = {"NUMBA_BOUNDSCHECK": "1", "NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    python("-m", "tests.ranking.forging", copy.path, **checking)
    assert np.isfinite(Recommender.load(copy.path).recommend("u1")[0].score)


@pytest.mark.slow
def test_serving_imports_neither_torch_nor_the_training_code(run):
    python("-c", SERVING, run.path)


@pytest.mark.slow
def test_the_first_command_works_where_no_kernel_can_be_cached(run, tmp_path):
    # Permissions do not hold root back, but nobody can make a folder where a file is.
    package = tmp_path / "tvdiff_pyg"
    source = Path(tvdiff_pyg.__file__).parent
    shutil.copytree(source, package, ignore=shutil.ignore_patterns("__pycache__"))
    home, cache = tmp_path / "home", Path(kernels.__file__).with_name("__pycache__")
    for blocked in (home, package / cache.relative_to(source)):
        blocked.touch()
    places = dict.fromkeys(("HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"), str(home))
    command = ("-m", "tvdiff_pyg", "recommend", run.path, "--user", "u1", "--format", "csv")
    printed = python(*command, cwd=tmp_path, PYTHONPATH=str(tmp_path), **places)
    assert f",{Recommender.load(run.path).recommend('u1')[0].item}," in printed.splitlines()[1]
    assert not [*tmp_path.rglob("*.nbi")]
