"""What each part of TV-Diff+ adds, on all validation users. The test pairs are never read.

The denoiser is trained once. Each row then trains a ranker of its own, and scores every user by
the head that did not learn from them.
"""

from collections.abc import Iterator
from typing import Any

from benchmarks.common import parser_for, print_heading, print_row
from tvdiff_pyg.evaluation.metrics import Lists
from tvdiff_pyg.evaluation.ranking import make_scorer, with_popularity_fallback
from tvdiff_pyg.hardware import seeded
from tvdiff_pyg.models import Scorer
from tvdiff_pyg.models.last_stage import fit_ranker
from tvdiff_pyg.signals.ranked import RankedScores
from tvdiff_pyg.storage.trained import build_model
from tvdiff_pyg.training.monitor import Monitor
from tvdiff_pyg.training.plan import make_plan
from tvdiff_pyg.training.trainer import Trainer


def rows(source: str, values: dict[str, Any]) -> Iterator[tuple[str, str]]:
    plan = make_plan(source, values)
    config, data = plan.config, plan.data.before_test
    model, window = build_model(config, data.train_rows), data.validation_window
    Trainer(model, config.training, lambda _: None, monitor=Monitor(data, config)).run()

    def figures(scorer: Scorer) -> str:
        metrics = Lists.for_window(scorer, window).metrics([20])
        return f"{metrics['recall@20']:.4f} / {metrics['ndcg@20']:.4f}"

    def ranked(left_out: str = "") -> RankedScores:
        model.choose({"without_signals": left_out})
        with seeded(model.device, config.training.seed):
            scores = fit_ranker(model, window)
        if scores is None:
            raise SystemExit("There are too few validation pairs to train a ranker.")
        return scores

    yield "The denoiser alone", figures(with_popularity_fallback(make_scorer(model), data.train))
    both = ranked()
    yield "The denoiser and the ranker", figures(both)
    for name in [signal.name for signal in both.signals.signals]:
        label = "The ranker alone" if name == "denoiser" else f"Without `{name}`"
        yield label, figures(ranked(name))


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("data", help="a benchmark's name, demo, or a file")
    parser.add_argument("settings", nargs="*", help="such as split=time")
    arguments = parser.parse_args()
    values = dict(setting.split("=", 1) for setting in arguments.settings)
    print_heading("Validation Recall@20 / NDCG@20", arguments.data)
    for row in rows(arguments.data, values | {"device": arguments.device}):
        print_row(*row)


if __name__ == "__main__":
    main()
