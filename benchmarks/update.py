"""What a chain of weekly updates loses against training afresh each week, and what it saves.

    python -m benchmarks.update online-retail.csv.gz runs/weekly --time-col InvoiceDate \\
        --rating-col Quantity --min-rating 1

Each of the table's last weeks is predicted twice: by `train --deploy` on all rows before it, and by
a chain of updates, one for each week, from a run that was trained one week before the first. CPU
time is that of the whole command. Finished steps are kept, so a measurement can be continued.

Targets: the weeks' NDCG@20 averages at least 97% of training afresh, for at most a fifth of its
CPU time.
"""

import argparse
import os
import shutil
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from statistics import fmean

import pandas as pd
from scipy.stats import linregress

from benchmarks.common import print_heading, print_row
from tvdiff_pyg.storage.trained import TrainedRun
from tvdiff_pyg.training.updating.learning import judge
from tvdiff_pyg.training.updating.plan import plan_update

LEAST_NDCG_RATIO, MOST_CPU_RATIO = 0.97, 0.2


def kept(record: Path, measure: Callable[[], float]) -> float:
    if not record.exists():
        record.write_text(str(measure()))
    return float(record.read_text())


def cpu_seconds(out: Path, *command: object) -> float:
    """What the command that writes a run takes."""

    def measure() -> float:
        shutil.rmtree(out, ignore_errors=True)
        arguments = [sys.executable, "-m", "tvdiff_pyg", *command, "--device", "cpu", "--out", out]
        before = os.times()
        with out.with_suffix(".log").open("w") as log:
            subprocess.run(list(map(str, arguments)), stdout=log, stderr=log, check=True)
        after = os.times()
        return sum(after[2:4]) - sum(before[2:4])  # The children's user and system time

    return kept(out.with_suffix(".seconds"), measure)


def ndcg(run: Path, week: Path) -> float:
    """What an update of the run with this week would report, without the update."""

    def measure() -> float:
        trained = TrainedRun.load(run, "cpu")
        plan = plan_update(trained.config, trained.data, week, given={})
        return judge(trained, plan).figures["test"]["ndcg@20"]

    return kept(run.with_suffix(".ndcg"), measure)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0], allow_abbrev=False)
    parser.add_argument("data", type=Path, help="a CSV file. Unknown flags are passed to train")
    parser.add_argument("folder", type=Path, help="for the runs and the weekly files")
    parser.add_argument("--time-col", required=True)
    parser.add_argument("--weeks", type=int, default=8)
    arguments, flags = parser.parse_known_args()
    folder, weeks = arguments.folder, range(arguments.weeks + 1)
    folder.mkdir(parents=True, exist_ok=True)

    rows = pd.read_csv(arguments.data, dtype=str, keep_default_na=False)
    times = pd.to_datetime(rows[arguments.time_col])
    week_of = arguments.weeks - (times.max() - times).dt.days // 7
    for week in weeks:
        rows[week_of == week].to_csv(folder / f"week-{week}.csv", index=False)

    def train_afresh(week: int) -> float:
        rows[week_of < week].to_csv(past := folder / "past.csv", index=False)
        train = ("train", past, "--deploy", "--time-col", arguments.time_col, *flags)
        return cpu_seconds(folder / f"afresh-{week}", *train)

    train_afresh(0)
    print_heading("Updates", "NDCG@20, updated", "afresh", "Ratio", "CPU s, update", "afresh")
    parent, ratios, update_seconds, afresh_seconds = folder / "afresh-0", [], [], []
    for week in weeks[1:]:
        run, coming = folder / f"updated-{week}", folder / f"week-{week}.csv"
        update_seconds.append(cpu_seconds(run, "update", parent, folder / f"week-{week - 1}.csv"))
        afresh_seconds.append(train_afresh(week))
        updated, afresh = ndcg(run, coming), ndcg(folder / f"afresh-{week}", coming)
        ratios.append(updated / afresh)
        figures = (f"{updated:.4f}", f"{afresh:.4f}", f"{ratios[-1]:.3f}")
        print_row(str(week), *figures, f"{update_seconds[-1]:.1f}", f"{afresh_seconds[-1]:.1f}")
        parent = run

    ndcg_ratio, cpu_ratio = fmean(ratios), sum(update_seconds) / sum(afresh_seconds)
    trend = linregress(weeks[1:], ratios)
    print(f"\nMean NDCG@20 ratio {ndcg_ratio:.3f}, CPU time ratio {cpu_ratio:.3f}.")
    print(f"The ratio moves by {trend.slope:+.4f} a week (standard error {trend.stderr:.4f}).")
    sys.exit(not (ndcg_ratio >= LEAST_NDCG_RATIO and cpu_ratio <= MOST_CPU_RATIO))


if __name__ == "__main__":
    main()
