"""What TV-Diff loses if dropout stays on when it scores, as it does in the authors' code.

    tvdiff-pyg train amazon-beauty --preset paper --protocol paper --out runs/beauty
    python -m benchmarks.scoring_dropout runs/beauty

Dropout acts on whole rows of items, so this chain is dense, and scores a sample of the test users.
"""

import argparse

import torch
from torch import Tensor
from torch.nn import functional

from benchmarks.common import print_heading, print_row
from tvdiff_pyg.evaluation.metrics import evaluate, sample_users
from tvdiff_pyg.models import Scorer
from tvdiff_pyg.models.tvdiff.paper import PaperTVDiff
from tvdiff_pyg.sparse import SparseMatrix
from tvdiff_pyg.storage.trained import TrainedRun


def with_dropout(model: PaperTVDiff) -> Scorer:
    items, steps = model.item_vectors(), model.settings.steps
    time = model.denoiser.time_branch(torch.arange(1, steps + 1))

    def predict(rows: Tensor, t: int) -> Tensor:
        projected = functional.dropout(rows, model.settings.dropout) @ model.denoiser.input_weight
        return model.user_vectors(projected, time[t - 1]) @ items.t()

    def score(history: SparseMatrix, _: Tensor | None) -> Tensor:
        return model.schedule.reverse(predict, history.to_dense())

    return score


@torch.no_grad()
def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("run", help="a finished run of --preset paper")
    parser.add_argument("--users", type=int, default=3000)
    arguments = parser.parse_args()
    run = TrainedRun.load(arguments.run, "cpu")
    users = sample_users(run.data.test, arguments.users, seed=0)
    torch.manual_seed(0)
    print_heading("Dropout when scoring", "Recall@20 / NDCG@20")
    for label, scorer in (("Off", run.scorer), ("On", with_dropout(run.model.eval()))):
        metrics = evaluate(scorer, run.data.known, run.data.test, [20], users=users)
        print_row(label, f"{metrics['recall@20']:.4f} / {metrics['ndcg@20']:.4f}")


if __name__ == "__main__":
    main()
