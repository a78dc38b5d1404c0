"""Experiments as data: their rows, the columns to show, and the claims to test."""

import tomllib
from collections.abc import Mapping, Sequence
from importlib.resources import files
from itertools import chain
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict

from tvdiff_pyg.errors import SettingsError
from tvdiff_pyg.options import option
from tvdiff_pyg.settings import MODELS, model_info
from tvdiff_pyg.settings.base import unknown
from tvdiff_pyg.settings.plugins import OUTSIDE_METRICS, load_all_plugins

ACCURACY = ("recall@10", "ndcg@10", "recall@20", "ndcg@20")
_COSTS = ("train_seconds", "test_seconds", "memory_mb", "gpu_memory_mb")
ON_REQUEST = {
    "coverage": ("coverage@20",),
    "novelty": ("novelty@20",),
    "long-tail": ("long_tail@20",),
    "activity": ("light_ndcg@20", "medium_ndcg@20", "heavy_ndcg@20"),
    "users": tuple(f"{who}_{name}" for who in ("returning", "new") for name in ACCURACY[2:]),
    "popularity": ("head_recall@20", "tail_recall@20"),
    "cpu": ("cpu_seconds",),
}
"""What a table can also show, and the figures of each."""


class _Declared(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class Variant(_Declared):
    """A row of a table: a model, and the settings that set it apart."""

    label: str
    model: str = "tvdiff"
    settings: dict[str, Any] = {}
    paper: dict[str, dict[str, float]] = {}
    """The published figures, by data set."""


class Claim(_Declared):
    """A claim of the paper, in a form that measurements can contradict."""

    text: str
    figure: Literal["ndcg@20", "energy", "entropy"] = "ndcg@20"
    lower_higher: list[tuple[str, str]] = []
    """Pairs of rows, of which the second should have the larger figure."""
    rises: list[str] = []
    """Rows whose figure should be larger after their last epoch than after their first."""
    falls: list[str] = []

    def relabelled(self, labels: Mapping[str, str]) -> Self:
        """The same claim, about rows whose labels have changed from the keys to the values."""

        def new(old: Sequence[str]) -> list[str]:
            return [labels.get(label, label) for label in old]

        pairs = [tuple(new(pair)) for pair in self.lower_higher]
        changes = {"lower_higher": pairs, "rises": new(self.rises), "falls": new(self.falls)}
        return self.model_copy(update=changes)


class Experiment(_Declared):
    """The rows to measure, and how to show and test the results."""

    name: str
    title: str
    rows: list[Variant]
    columns: tuple[str, ...] = (*ACCURACY, *_COSTS)
    plot: Literal["dots", "sweep", "thermodynamics", "efficiency"] = "dots"
    axis: str = ""
    """The name of the setting that a sweep varies, which labels its x axis."""
    graph_entropy: bool = False
    """Whether to measure the entropy of the graph's own rows as well."""
    claims: list[Claim] = []
    notes: list[str] = []
    also: tuple[str, ...] = ()
    """The figures that were asked for besides."""

    def showing(self, also: str | None) -> Self:
        """The same experiment, with the figures of ``a,b,c`` or of ``all``, and outside metrics."""
        asked = [name.strip().replace("_", "-") for name in (also or "").split(",") if name.strip()]
        for name in asked:
            if name not in (*ON_REQUEST, "all"):
                raise unknown("figure", name, [*ON_REQUEST, "all"])
        kinds = [names for kind, names in ON_REQUEST.items() if kind in asked or "all" in asked]
        names = chain(self.also, *kinds, (f"{name}@20" for name in OUTSIDE_METRICS))
        return self.model_copy(update={"also": tuple(dict.fromkeys(names))})

    @property
    def outside_figures(self) -> list[str]:
        return [name for name in self.also if name not in chain(*ON_REQUEST.values())]

    def titled(self, titles: Sequence[str]) -> Self:
        """The same experiment, with each label naming the model that its row really trains.

        A label is written with the model's own title, such as TV-Diff, before its preset is known.
        ``titles`` has each row's title under its preset, such as TV-Diff+.
        """
        labels = {
            row.label: row.label.replace(model_info(row.model).title, title, 1)
            for row, title in zip(self.rows, titles, strict=True)
        }
        rows = [row.model_copy(update={"label": labels[row.label]}) for row in self.rows]
        claims = [claim.relabelled(labels) for claim in self.claims]
        return self.model_copy(update={"rows": rows, "claims": claims})


def paper_experiments() -> dict[str, Experiment]:
    """The paper's experiments by name, each row with the figures that were published for it."""
    declared, published = read_toml("paper.toml"), read_toml("published.toml")
    for table in declared.values():
        for row in table["rows"]:
            row["paper"] = published[row["paper"]] if "paper" in row else {}
    return {name: Experiment(name=name, **table) for name, table in declared.items()}


def choose_experiments(names: Sequence[str]) -> list[Experiment]:
    """The named experiments of the paper, or with ``all`` every one."""
    experiments = paper_experiments()
    for name in names:
        if name not in (*experiments, "all"):
            raise unknown("experiment", name, [*experiments, "all"])
    return [experiments[name] for name in (experiments if "all" in names else dict.fromkeys(names))]


def comparison(models: str) -> Experiment:
    """A row for each of ``a,b,c``, or of ``all``. A row may carry settings: ``a:name=value``."""
    entries = [entry.strip() for entry in models.split(",") if entry.strip()]
    if "all" in entries:
        load_all_plugins()
    for_any_data = [name for name, info in MODELS.items() if info.runs_on_any_data]
    entries = [name for entry in entries for name in (for_any_data if entry == "all" else [entry])]
    if not entries:
        raise SettingsError(f"Name at least one model, such as {option('models', 'tvdiff,ease')}.")
    rows = [_variant(entry) for entry in dict.fromkeys(entries)]
    return Experiment(name="compare", title="Comparison", rows=rows)


def read_toml(file: str) -> dict[str, Any]:
    """One of this package's TOML files."""
    return tomllib.loads((files(__package__) / file).read_text("utf-8"))


def _variant(entry: str) -> Variant:
    model, *assignments = entry.split(":")
    if not all("=" in assignment for assignment in assignments):
        raise SettingsError(f"Write a model's own settings as lightgcn:layers=2; got {entry!r}.")
    label = model_info(model).title + (f" ({', '.join(assignments)})" if assignments else "")
    settings = dict(assignment.split("=", 1) for assignment in assignments)
    return Variant(label=label, model=model, settings=settings)
