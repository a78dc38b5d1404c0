"""What forgetting some customers costs the others.

    tvdiff-pyg train online-retail.csv.gz --out runs/retail
    python -m benchmarks.forget runs/retail

A random share of the customers is removed, as `forget` removes them, from the model that has not
learnt the test rows. The other users' test pairs are ranked before and after.

Target: their NDCG@20 moves by under 1%.
"""

import numpy as np
import torch

from benchmarks.common import parser_for, print_heading, print_row
from tvdiff_pyg.evaluation.metrics import Lists
from tvdiff_pyg.storage.trained import TrainedRun
from tvdiff_pyg.training.updating.removal import without


def ndcg(run: TrainedRun, user_ids: set[str]) -> float:
    window = run.data.test_window
    users = torch.tensor([row for row, id_ in enumerate(run.data.ids.users) if id_ in user_ids])
    lists = Lists.for_window(run.scoring_after(window.past), window=window, k=20, users=users)
    return lists.metrics([20])["ndcg@20"]


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("run")
    parser.add_argument("--share", type=float, default=0.01)
    arguments = parser.parse_args()
    run = TrainedRun.load(arguments.run, arguments.device, judged=True)
    ids, rows = np.array(run.data.ids.users), run.data.train_rows
    customers = ids[rows.used()[0] if rows.guests is None else rows.used()[0] & ~rows.guests]
    count = max(round(arguments.share * len(customers)), 1)
    gone = {*np.random.default_rng(0).choice(customers, count, replace=False).tolist()}
    others = {*ids[run.test_users.cpu()].tolist()} - gone
    before, after = ndcg(run, others), ndcg(without(run, users=gone), others)
    print_heading("Forgotten", "Other test users", "NDCG@20 before", "After", "Change")
    figures = f"{before:.4f}", f"{after:.4f}", f"{after / before - 1:+.2%}"
    print_row(f"{count:,}", f"{len(others):,}", *figures)


if __name__ == "__main__":
    main()
