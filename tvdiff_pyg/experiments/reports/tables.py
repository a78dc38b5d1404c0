"""A report as tables: in Markdown, LaTeX, CSV and JSON."""

import csv
import io
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from tvdiff_pyg.experiments.reports.report import Report, Row
from tvdiff_pyg.experiments.statistics.claims import format_p
from tvdiff_pyg.runs.atomic import write_text
from tvdiff_pyg.text import plain

HEADINGS = {
    "recall@10": "Recall@10",
    "ndcg@10": "NDCG@10",
    "recall@20": "Recall@20",
    "ndcg@20": "NDCG@20",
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
}
_LATEX = {
    **{mark: "\\" + mark for mark in "&%$#_{}"},
    **{mark: f"${mark}$" for mark in "<>|"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "±": r"$\pm$",
    "Δ": r"$\Delta$",
    "γ": r"$\gamma$",
    "–": "--",
}


class Table(NamedTuple):
    """Cells as text. The first ``text_columns`` hold words, and the rest numbers."""

    headings: list[str]
    rows: list[list[str]]
    text_columns: int = 1
    best: str | None = None


def heading(name: str, report: Report) -> str:
    return HEADINGS[name].replace("(s)", "(s, shared)" if report.shared_times else "(s)")


def make_tables(report: Report, columns: Sequence[str]) -> list[Table]:
    """The figures, then the graph's own entropies and the claims, where there are any."""
    cells = {"Seeds": [str(len(row.runs)) for row in report.rows]}
    for name in columns:
        cells[heading(name, report)] = [_measured(row, name) for row in report.rows]
        published = [row.paper.get(name) for row in report.rows]
        cells[f"Paper's {HEADINGS[name]}"] = [_number(name, value) for value in published]
        if name == "ndcg@20":
            cells["p"] = ["" if r.p_value is None else format_p(r.p_value) for r in report.rows]
    cells = {"": [row.label for row in report.rows]} | {h: c for h, c in cells.items() if any(c)}
    rows = [list(row) for row in zip(*cells.values(), strict=True)]
    tables = [Table(list(cells), rows, best=report.best)]
    if report.row_entropy:
        rows = [[label, _number("entropy", value)] for label, value in report.row_entropy.items()]
        tables.append(Table(["Rows of the graph", "S"], rows))
    if report.claims:
        rows = [[found.claim, found.verdict, "; ".join(found.evidence)] for found in report.claims]
        tables.append(Table(["The paper's claim", "Verdict", "Evidence"], rows, text_columns=3))
    return tables


def write_tables(report: Report, columns: Sequence[str]) -> list[Path]:
    """Write every format into the report's folder."""
    data = {"csv": _csv(report), "json": report.model_dump_json(indent=2)}
    stem, title = Path(report.out) / report.name, f"{report.title} on {report.data}"
    return write_formats(stem, title, make_tables(report, columns), report.notes, data)


def write_formats(
    stem: Path, title: str, tables: Sequence[Table], notes: Sequence[str], data: Mapping[str, str]
) -> list[Path]:
    """Write the tables in Markdown and LaTeX, and beside them the texts of ``data`` by suffix."""
    title, notes = plain(title), [plain(note) for note in notes]
    markdown = [f"# {_as_markdown(title)}", *map(_markdown, tables)]
    markdown.append("\n".join(f"- {_as_markdown(note)}" for note in notes))
    latex = ["\n".join(f"% {line}" for line in (title, "Needs the booktabs package.", *notes))]
    texts = {
        "md": "\n\n".join(markdown),
        "tex": "\n\n".join([*latex, *map(_latex, tables)]),
        **data,
    }
    paths = [stem.with_name(f"{stem.name}.{suffix}") for suffix in texts]
    for path, text in zip(paths, texts.values(), strict=True):
        write_text(path, text.rstrip("\n") + "\n")
    return paths


def _measured(row: Row, name: str) -> str:
    if (figure := row.figures.get(name)) is None:
        return ""
    is_cost = name.endswith(("_seconds", "_mb"))
    spread = "" if is_cost or figure.std is None else f" ± {_number(name, figure.std)}"
    return _number(name, figure.mean) + spread


def _number(name: str, value: float | None) -> str:
    if value is None:
        return ""
    is_whole = name.endswith(("_mb", "epochs")) or abs(value) >= 100
    return f"{value:,.{4 if '@' in name else 0 if is_whole else 2}f}"


def _as_markdown(text: str) -> str:
    return re.sub(r"[\\`*\[\]|]|<(?!\d)|(?<!\w)_", r"\\\g<0>", text)


def _markdown(table: Table) -> str:
    rule = ["---" if n < table.text_columns else "--:" for n in range(len(table.headings))]
    lines = [table.headings, rule]
    for label, *cells in table.rows:
        mark = "**" if label == table.best else ""
        lines.append([mark + _as_markdown(label) + mark, *map(_as_markdown, cells)])
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _latex(table: Table) -> str:
    def line(cells: Sequence[str]) -> str:
        label, *rest = (cell.translate(str.maketrans(_LATEX)) for cell in cells)
        return " & ".join([rf"\textbf{{{label}}}" if cells[0] == table.best else label, *rest])

    numbers = len(table.headings) - table.text_columns
    layout = "l" * table.text_columns + "r" * numbers
    layout = layout if numbers else r"p{0.3\linewidth}lp{0.45\linewidth}"
    body = [line(row) + r" \\" for row in table.rows]
    head = [rf"\begin{{tabular}}{{{layout}}}", r"\toprule", line(table.headings) + r" \\"]
    return "\n".join([*head, r"\midrule", *body, r"\bottomrule", r"\end{tabular}"])


def _csv(report: Report) -> str:
    """Every figure, unrounded. No cell starts with users' text, so none can be a formula."""
    records = []
    for row in report.rows:
        record: dict[str, object] = {"label": row.label, "model": row.model, "preset": row.preset}
        record |= {"protocol": report.protocol, "seeds": len(row.runs), "p_value": row.p_value}
        record["shared_times"] = report.shared_times
        for name, figure in row.figures.items():
            record |= {name: figure.mean, f"{name}_std": figure.std}
        records.append(record | {f"paper_{name}": value for name, value in row.paper.items()})
    return as_csv(records)


def as_csv(records: Sequence[Mapping[str, object]]) -> str:
    text = io.StringIO()
    names = list(dict.fromkeys(name for record in records for name in record))
    writer = csv.DictWriter(text, names, lineterminator="\n")
    writer.writeheader()
    writer.writerows(records)
    return text.getvalue()
