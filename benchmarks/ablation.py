"""What each of TV-Diff+'s extensions adds, on all validation users.

The test pairs are never read. The first rows score the same weights in different ways; each of
the others trains again with one group of settings put back to the paper's.
"""

from collections.abc import Iterator
from typing import Any

from benchmarks.common import parser_for, print_heading, print_row
from tvdiff_pyg.evaluation import evaluate
from tvdiff_pyg.evaluation.ranking import make_scorer
from tvdiff_pyg.models import Model
from tvdiff_pyg.settings import TVDiffSettings, resolve_config
from tvdiff_pyg.training.plan import make_plan
from tvdiff_pyg.training.protocol import select

RESCORED: dict[str, dict[str, Any]] = {
    "Denoiser and filter": {"neighbor_weight": 0.0},
    "Denoiser alone": {"filter_weight": 0.0, "neighbor_weight": 0.0},
    "Filter alone": {"filter_weight": 1.0, "neighbor_weight": 0.0},
    "No `popularity_power`": {"popularity_power": 0.0},
    "The full chain": {"inference_steps": None},
}
RETRAINED = {
    "The paper's loss": ("entropy", "energy_weight"),
    "No `spectral_init`": ("spectral_init",),
    "No `history_power`": ("history_power",),
    "`time_fusion=sum`": ("time_fusion",),
}


def rows(source: str, device: str) -> Iterator[tuple[str, str]]:
    plan = make_plan(source, {"device": device})
    data, default, paper = plan.data, plan.config.flat(), TVDiffSettings().model_dump()

    def trained(values: dict[str, Any]) -> Model[Any]:
        return select(resolve_config(source, values), data, emit=lambda _: None)[0]

    def figures(model: Model[Any], **scoring: Any) -> str:
        before = model.settings
        model.choose(scoring)
        metrics = evaluate(make_scorer(model), data.train, data.validation, [20])
        model.settings = before
        return f"{metrics['recall@20']:.4f} / {metrics['ndcg@20']:.4f}"

    model = trained(default)
    yield plan.config.title, figures(model)
    for label, scoring in RESCORED.items():
        yield label, figures(model, **scoring)
    for label, names in RETRAINED.items():
        changes = {name: paper[name] for name in names if default[name] != paper[name]}
        yield label, figures(trained(default | changes)) if changes else "as the default"
    published = {"preset": "paper", "device": device}
    model, title = trained(published), resolve_config(source, published).title
    yield title, figures(model)
    yield f"{title}, one step", figures(model, inference_steps=1)


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("data", help="a benchmark's name, demo, or a file")
    arguments = parser.parse_args()
    print_heading("Validation Recall@20 / NDCG@20", arguments.data)
    for row in rows(arguments.data, arguments.device):
        print_row(*row)


if __name__ == "__main__":
    main()
