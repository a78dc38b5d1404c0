"""Forges each array of a run's index in turn, and asks the result for lists.

As a program it checks the run in the folder that it is given, which it overwrites.
"""

import sys
from collections import Counter

import numpy as np
from safetensors import safe_open
from safetensors.numpy import load_file, save_file

from tvdiff_pyg.errors import RunError, TrainingError
from tvdiff_pyg.interactions.histories import Histories
from tvdiff_pyg.ranking.stored import load_index
from tvdiff_pyg.runs import RunFolder

FORGERIES = {
    "short": lambda array: array[: len(array) // 2],
    "narrow": lambda array: array[..., :0],
    "too high": lambda array: array + np.array(1000).astype(array.dtype),
    "below zero": lambda array: (-1 - array * 1).astype(array.dtype),
    "backwards": lambda array: array[::-1],
    "another type": lambda array: array.astype("i4" if array.dtype == "f8" else "f8"),
}


def forge(folder, file, arrays):
    """Replace a file's arrays, and record its new checksum."""
    with safe_open(file, "np") as old:
        about = old.metadata()
    file.unlink()  # It may still be mapped.
    save_file({name: np.ascontiguousarray(each) for name, each in arrays.items()}, file, about)
    folder.finish(folder.result())


def outcome(folder):
    try:
        pipeline, known, _ = load_index(folder)
    except RunError as error:
        assert ".safetensors is missing or damaged" in str(error)
        return "refused"
    try:
        asked = known.histories.select([1, 2, -1]).with_carts(Histories.of([1], [3], 3), False)
        pipeline(asked).of(0, np.arange(5))
    except (IndexError, TypeError, ValueError, RunError, TrainingError) as error:
        # These are Numba's words. NumPy, which checks every index, says more.
        assert not str(error).startswith("index is out of bounds")
        return "failed"
    return "answered"


def outcomes(folder):
    found = Counter()
    for file in (folder.index_file, folder.ranker_file):
        arrays = load_file(file)
        for name, array in arrays.items():
            for forgery, change in FORGERIES.items():
                sys.stderr.write(f"{name}: {forgery}\n")  # It is shown if a check fails.
                forge(folder, file, arrays | {name: change(array)})
                found[outcome(folder)] += 1
        forge(folder, file, arrays)
    return found


if __name__ == "__main__":
    counts = outcomes(RunFolder(sys.argv[1]))
    assert counts["refused"] and counts["answered"], counts
