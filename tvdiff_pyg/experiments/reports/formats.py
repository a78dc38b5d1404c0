"""Writing tables as Markdown, LaTeX and CSV."""

import csv
import io
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from tvdiff_pyg.runs.atomic import write_text
from tvdiff_pyg.text import plain

_LATEX = {
    **{mark: "\\" + mark for mark in "&%$#_{}"},
    **{mark: f"${mark}$" for mark in "<>|"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "±": r"$\pm$",
    "Δ": r"$\Delta$",
    "γ": r"$\gamma$",
    "†": r"$^\dagger$",
    "–": "--",
}
_PAGE = r"""\documentclass{article}
\usepackage[landscape,margin=15mm]{geometry}
\usepackage{booktabs,graphicx}
\newcommand{\fit}[1]{\sbox0{#1}\par\bigskip\noindent
  \ifdim\wd0>\linewidth\resizebox{\linewidth}{!}{\usebox0}\else\usebox0\fi}
\begin{document}"""


class Table(NamedTuple):
    """Cells as text. The first ``text_columns`` hold words, and the rest numbers."""

    headings: list[str]
    rows: list[list[str]]
    text_columns: int = 1
    best: str | None = None


def write_formats(
    stem: Path, title: str, tables: Sequence[Table], notes: Sequence[str], data: Mapping[str, str]
) -> list[Path]:
    """Write the tables in Markdown and LaTeX, and beside them the texts of ``data`` by suffix."""
    title, notes = plain(title), [plain(note) for note in notes]
    markdown = [f"# {_as_markdown(title)}", *map(_markdown, tables)]
    markdown.append("\n".join(f"- {_as_markdown(note)}" for note in notes))
    latex = ["\n".join(f"% {line}" for line in (title, "Needs the booktabs package.", *notes))]
    texts = {
        ".md": "\n\n".join(markdown),
        ".tex": "\n\n".join([*latex, *map(_latex, tables)]),
        "-page.tex": _latex_page(title, tables, notes),
        **{f".{suffix}": text for suffix, text in data.items()},
    }
    paths = [stem.with_name(stem.name + ending) for ending in texts]
    for path, text in zip(paths, texts.values(), strict=True):
        write_text(path, text.rstrip("\n") + "\n")
    return paths


def as_csv(records: Sequence[Mapping[str, object]]) -> str:
    text = io.StringIO()
    names = dict.fromkeys(name for record in records for name in record)
    writer = csv.DictWriter(text, names, lineterminator="\n")
    writer.writeheader()
    writer.writerows(records)
    return text.getvalue()


def _as_markdown(text: str) -> str:
    return re.sub(r"[\\`*\[\]|]|<(?!\d)|(?<!\w)_", r"\\\g<0>", text)


def _markdown(table: Table) -> str:
    rule = ["---" if n < table.text_columns else "--:" for n in range(len(table.headings))]
    lines = [table.headings, rule]
    for label, *cells in table.rows:
        mark = "**" if label == table.best else ""
        lines.append([mark + _as_markdown(label) + mark, *map(_as_markdown, cells)])
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _as_latex(text: str) -> str:
    text = re.sub(r'"([^"]*)"', r"``\1''", text.translate(str.maketrans(_LATEX)))
    return re.sub(r"(?<![^\s\[])-(?=\d|log)", "$-$", text)


def _latex(table: Table) -> str:
    def line(cells: Sequence[str]) -> str:
        label, *rest = map(_as_latex, cells)
        return " & ".join([rf"\textbf{{{label}}}" if cells[0] == table.best else label, *rest])

    numbers = len(table.headings) - table.text_columns
    layout = "l" * table.text_columns + "r" * numbers
    layout = layout if numbers else r"p{0.3\linewidth}lp{0.45\linewidth}"
    body = [line(row) + r" \\" for row in table.rows]
    head = [rf"\begin{{tabular}}{{{layout}}}", r"\toprule", line(table.headings) + r" \\"]
    foot = [r"\bottomrule"]
    if any("†" in cell for row in table.rows for cell in row):  # Comments do not reach the page.
        key = r"\footnotesize $^\dagger$ One seed of a random model"
        foot.append(rf"\multicolumn{{{len(table.headings)}}}{{l}}{{{key}}} \\")
    return "\n".join([*head, r"\midrule", *body, *foot, r"\end{tabular}"])


def _latex_page(title: str, tables: Sequence[Table], notes: Sequence[str]) -> str:
    """A whole document, in which the notes show."""
    lines = [_PAGE, rf"\section*{{{_as_latex(title)}}}"]
    lines += [rf"\fit{{{_latex(table)}}}" for table in tables]
    lines += [r"\begin{itemize}", *(rf"\item{{}} {_as_latex(note)}" for note in notes)]
    return "\n".join([*lines, r"\end{itemize}", r"\end{document}"])
