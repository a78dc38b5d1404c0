"""What each part of TV-Diff+ adds, on the monitored validation users. No test pair is read.

The denoiser is trained once. Each row then trains a ranker of its own, and scores every user by
the head that did not learn from them.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from benchmarks.common import parser_for, print_heading, print_row
from tvdiff_pyg.hardware import seeded
from tvdiff_pyg.models.last_stage import denoiser_of
from tvdiff_pyg.ranking.fitting import fit_ranker
from tvdiff_pyg.ranking.index import Index
from tvdiff_pyg.ranking.pipeline import Pipeline
from tvdiff_pyg.storage.trained import build_model
from tvdiff_pyg.training.monitor import Monitor
from tvdiff_pyg.training.plan import make_plan
from tvdiff_pyg.training.trainer import Trainer


def rows(source: str, values: dict[str, Any]) -> Iterator[tuple[str, str]]:
    plan = make_plan(source, values)
    config, data = plan.config, plan.data.before_test
    model, monitor = build_model(config, data.train_rows), Monitor(data, config)
    Trainer(model, config.training, lambda _: None, monitor=monitor).run()
    whole = Index.build(data.train_rows, model.settings).with_denoiser(denoiser_of(model))

    def cell(metrics: dict[str, float]) -> str:
        return f"{metrics['recall@20']:.4f} / {metrics['ndcg@20']:.4f}"

    def without(name: str) -> str:
        settings = model.settings.model_copy(update={"without_signals": name})
        index = replace(whole, left_out=settings.left_out)
        with seeded(model.device, config.training.seed):
            ranker = fit_ranker(index, data.validation_window, settings)
        if ranker is None:
            raise SystemExit("There are too few validation pairs to train a ranker.")
        return cell(monitor.metrics(Pipeline(index, ranker, settings.candidates, held_out=True)))

    yield "The denoiser alone", cell(monitor.measure(model))
    yield "The denoiser and the ranker", without("")
    for name in whole.signals:
        yield "The ranker alone" if name == "denoiser" else f"Without `{name}`", without(name)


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
