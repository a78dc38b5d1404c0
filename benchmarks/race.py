"""Training time, accuracy and the wait for one list on Gowalla, of `--model ranker` and of ALS.

The ranker's time runs from the loaded data to a model that is ready to serve, with its validation
figures. ALS is implicit's, with the settings that `benchmarks.als` finds. It is timed to its best
iteration on the test pairs, with no time for measuring, which flatters it. Its lists come from
implicit's own `recommend`, in row numbers, and the ranker's from a loaded run, in the data's ids.
It needs the `bench` extra.

Targets: the ranker both trains and answers sooner than the tuned ALS.
"""

import argparse
import random
import time
from collections.abc import Iterator

import numpy as np
import torch
from implicit.cpu.als import AlternatingLeastSquares
from scipy import sparse

from benchmarks import als
from benchmarks.common import duration, print_heading, print_row
from benchmarks.serving import REQUESTS, K, latency
from tvdiff_pyg import Recommender
from tvdiff_pyg.storage.trained import TrainedRun, build_model
from tvdiff_pyg.training.plan import Plan, make_plan
from tvdiff_pyg.training.protocol import select

TUNED = {"factors": 512, "regularization": 25.0, "alpha": 30.0}
RANKER = {"model": "ranker", "device": "cpu"}


def ranker_seconds(plan: Plan) -> float:
    start = time.perf_counter()
    _, choices = select(plan.config, plan.data, lambda _: None)
    model = build_model(plan.config, plan.data.known_rows)
    assert TrainedRun(plan.config, plan.data, model, choices.ranker, "refit").served
    return time.perf_counter() - start


def als_latency(plan: Plan, factors: int) -> float:
    """The values of the factors have no bearing on it."""
    rows, model = plan.data.known_rows, AlternatingLeastSquares(factors)
    chance, seen = np.random.default_rng(0), sparse.csr_matrix((np.ones(len(rows)), rows.pairs))
    model.user_factors, model.item_factors = (
        chance.standard_normal((count, factors), np.float32) for count in rows.shape
    )
    users = [(user, seen[user]) for user in chance.integers(rows.shape[0], size=REQUESTS)]
    return latency(lambda both: model.recommend(*both, N=K), users)[0]


def rows() -> Iterator[tuple[str, float, float, float]]:
    """Each model's title, its Recall@20 on all test users, and its two times."""
    served, plan = Recommender(**RANKER).fit("gowalla"), make_plan("gowalla", RANKER)
    users = random.Random(0).choices(served.users, k=REQUESTS)
    wait = latency(lambda user: served.recommend(user, K), users)[0]
    yield "`--model ranker`", served.evaluate()["test"]["recall@20"], ranker_seconds(plan), wait
    for title, factors in (("ALS, tuned", TUNED["factors"]), ("ALS, half as wide", 256)):
        curve = als.curve(TUNED | {"factors": factors}, plan.data.known, plan.data.test, None)
        best = als.best(curve)
        title += f": {factors} factors, {best.iterations} iterations"
        yield title, best.recall, best.seconds, als_latency(plan, factors)


def main() -> None:
    argparse.ArgumentParser(description=__doc__.partition("\n")[0]).parse_args()
    print_heading(f"On {torch.get_num_threads()} threads", "Recall@20", "Training", "One list")
    for title, recall, *times in rows():
        print_row(title, f"{recall:.4f}", *map(duration, times))


if __name__ == "__main__":
    main()
