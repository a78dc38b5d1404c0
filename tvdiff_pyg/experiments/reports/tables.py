"""A report as tables of text, and as the records of a CSV file."""

import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Protocol

from tvdiff_pyg.experiments.definitions import ON_REQUEST, Experiment
from tvdiff_pyg.experiments.reports.formats import Table, as_csv, write_formats
from tvdiff_pyg.experiments.reports.record import Report, Row
from tvdiff_pyg.experiments.statistics.claims import format_p

_HEADINGS = {
    "energy": "U",
    "entropy": "S",
    "delta_energy": "ΔU",
    "delta_entropy": "ΔS",
    "epochs": "Epochs",
    "epoch_seconds": "Epoch (s)",
    "train_seconds": "Train (s)",
    "test_seconds": "Test (s)",
    "memory_mb": "Memory (MB)",
    "gpu_memory_mb": "GPU (MB)",
    "cpu_seconds": "CPU (s)",
}
_REQUESTED_TABLES = {
    "The lists": ("coverage", "novelty", "long-tail"),
    "New and returning users": ("users",),
    "By user activity": ("activity",),
    "By item popularity": ("popularity",),
}
Columns = Mapping[str, Sequence[str]]
"""Each heading's cells."""


class Bounded(Protocol):
    """A figure or a difference, with its interval."""

    @property
    def mean(self) -> float | None: ...
    @property
    def low(self) -> float | None: ...
    @property
    def high(self) -> float | None: ...


class Labelled(Protocol):
    """A row of a comparison or of a backtest."""

    @property
    def label(self) -> str: ...
    @property
    def seed_noise_unknown(self) -> bool: ...


def marked(row: Labelled) -> str:
    """The mark is on the label, so that it stays with any table or plot that is taken alone."""
    return row.label + "†" * row.seed_noise_unknown


def heading(name: str, shared_times: bool = False) -> str:
    """Such as Tail Recall@20 for ``tail_recall@20``."""
    words = name.capitalize().replace("_recall", " Recall").replace("_", " ")
    text = _HEADINGS.get(name) or re.sub("(?i)ndcg", "NDCG", words)
    return text.replace("(s)", "(s, shared)") if shared_times else text


def make_tables(report: Report, experiment: Experiment, brief: bool = False) -> list[Table]:
    """The figures, their intervals and differences, and whatever else the experiment has.

    With ``brief``, as for a terminal, the intervals and differences at 10 are left out.
    """
    rows = report.rows
    tables = [table_of("", rows, _main_columns(report, experiment), report.best)]
    names = [name for name in experiment.columns if not (brief and name.endswith("@10"))]
    further = {
        "95% interval": {
            heading(name): [interval_cell(name, row.figures.get(name)) for row in rows]
            for name in names
        },
        "Less the best": {
            heading(name): [estimate_cell(name, row.differences.get(name)) for row in rows]
            for name in names
        },
    }
    for corner, kinds in _REQUESTED_TABLES.items():
        further[corner] = {
            heading(name): [estimate_cell(name, row.figures.get(name)) for row in rows]
            for kind in kinds
            for name in ON_REQUEST[kind]
            if name in experiment.also
        }
    candidates = (table_of(corner, rows, cells, report.best) for corner, cells in further.items())
    tables += [table for table in candidates if table.headings[1:]]
    return [*tables, *_paper_tables(report)]


def write_tables(report: Report, experiment: Experiment) -> list[Path]:
    """Write every format into the report's folder."""
    data = {"csv": _csv(report), "json": report.model_dump_json(indent=2)}
    stem, title = Path(report.out) / report.name, f"{report.title} on {report.data}"
    return write_formats(stem, title, make_tables(report, experiment), report.notes, data)


def table_of(corner: str, rows: Sequence[Labelled], columns: Columns, best: str | None) -> Table:
    """A table with no empty column."""
    filled = {name: cells for name, cells in columns.items() if any(cells)}
    lines = [list(line) for line in zip(map(marked, rows), *filled.values(), strict=True)]
    best = next((marked(row) for row in rows if row.label == best), None)
    return Table([corner, *filled], lines, best=best)


def number_cell(name: str, value: float | None) -> str:
    if value is None:
        return ""
    is_whole = name.endswith(("_mb", "epochs")) or abs(value) >= 100
    return f"{value:,.{4 if '@' in name else 0 if is_whole else 2}f}"


def interval_cell(name: str, figure: Bounded | None) -> str:
    if figure is None or figure.low is None:
        return ""
    return f"[{number_cell(name, figure.low)}, {number_cell(name, figure.high)}]"


def estimate_cell(name: str, figure: Bounded | None) -> str:
    """Such as ``0.3100 [0.3010, 0.3190]``."""
    return (
        f"{number_cell(name, figure.mean)} {interval_cell(name, figure)}".strip() if figure else ""
    )


def p_cells(p_values: Sequence[float | None], one_seed: Sequence[bool], of_best: bool) -> list[str]:
    """A p is marked if either its own row or the best one has unknown noise."""
    return [
        "" if p is None else format_p(p) + "†" * (own or of_best)
        for p, own in zip(p_values, one_seed, strict=True)
    ]


def interval_fields(
    figures: Mapping[str, Bounded], differences: Mapping[str, Bounded]
) -> dict[str, float | None]:
    """A row's intervals and its differences from the best row, for a CSV file."""
    fields: dict[str, float | None] = {}
    for name, figure in figures.items():
        if figure.low is not None:
            fields |= {f"{name}_low": figure.low, f"{name}_high": figure.high}
    for name, found in differences.items():
        stem = f"{name}_difference"
        fields |= {stem: found.mean, f"{stem}_low": found.low, f"{stem}_high": found.high}
    return fields


def _main_columns(report: Report, experiment: Experiment) -> Columns:
    rows = report.rows
    cells = {
        "Tuning": [row.tuning.summary for row in rows],
        "Seeds": [str(len(row.runs)) for row in rows],
    }
    for name in (*experiment.columns, *experiment.outside_figures):
        cells[heading(name, report.shared_times)] = [_measured(row, name) for row in rows]
        cells[f"Paper's {heading(name)}"] = [number_cell(name, r.paper.get(name)) for r in rows]
        if name == "ndcg@20":
            of_best = any(row.seed_noise_unknown for row in rows if row.label == report.best)
            one_seed = [row.seed_noise_unknown for row in rows]
            cells["p"] = p_cells([row.p_value for row in rows], one_seed, of_best)
    if (cpu := "cpu_seconds") in experiment.also:
        cells[heading(cpu, report.shared_times)] = [_measured(row, cpu) for row in rows]
        cells["Tuning CPU (s)"] = [number_cell(cpu, row.tuning.cpu_seconds) for row in rows]
    return cells


def _paper_tables(report: Report) -> Iterator[Table]:
    if report.row_entropy:
        rows = [
            [label, number_cell("entropy", value)] for label, value in report.row_entropy.items()
        ]
        yield Table(["Rows of the graph", "S"], rows)
    if report.claims:
        rows = [
            [found.claim, found.verdict + "†" * found.seed_noise_unknown, "; ".join(found.evidence)]
            for found in report.claims
        ]
        yield Table(["The paper's claim", "Verdict", "Evidence"], rows, text_columns=3)


def _measured(row: Row, name: str) -> str:
    if (figure := row.figures.get(name)) is None:
        return ""
    is_cost = name.endswith(("_seconds", "_mb"))
    spread = "" if is_cost or figure.std is None else f" ± {number_cell(name, figure.std)}"
    return number_cell(name, figure.mean) + spread


def _csv(report: Report) -> str:
    """Every figure, unrounded. No cell starts with users' text, so none can be a formula."""
    records = []
    for row in report.rows:
        record: dict[str, object] = {"label": row.label, "model": row.model, "preset": row.preset}
        record |= {"protocol": report.protocol, "seeds": len(row.runs), "p_value": row.p_value}
        record |= {"shared_times": report.shared_times, "highest": row.label == report.best}
        for name, figure in row.figures.items():
            record |= {name: figure.mean, f"{name}_std": figure.std}
        record |= {f"paper_{name}": value for name, value in row.paper.items()}
        record |= {"seed_noise_unknown": row.seed_noise_unknown, "tuning": row.tuning.method}
        record |= {"tuning_trials": row.tuning.trials, "tuning_cpu_seconds": row.tuning.cpu_seconds}
        records.append(record | interval_fields(row.figures, row.differences))
    return as_csv(records)
