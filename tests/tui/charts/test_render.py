import math
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tvdiff_pyg.tui.charts.axis import Axis
from tvdiff_pyg.tui.charts.data import ChartData, Curve, ReferenceLine
from tvdiff_pyg.tui.charts.render import render_chart
from tvdiff_pyg.tui.themes import ON_DARK


def curve(values, label="", **more):
    return Curve(label, 0, range(1, len(values) + 1), values, **more)


def rows(*curves, width=40, height=12, cursor=None, references=()):
    data = ChartData("", curves=curves, references=references)
    return [row.plain for row in render_chart(data, width, height, ON_DARK, cursor)]


def inked_columns(lines):
    return sorted({x for line in lines[1:] for x, c in enumerate(line) if "⠁" <= c <= "⣿"})


def test_a_point_is_drawn_beside_its_ticks():
    lines = rows(curve([0.1, 0.2, 0.4, 0.3], best_epoch=3))
    (best,) = [line for line in lines[1:] if "◆" in line]
    assert best.startswith("0.4┤")
    assert lines[-1][best.index("◆")] == "3"
    assert lines[0] == "● 0.3000  ◆ chosen 0.4000 at 3"


def test_a_level_is_drawn_at_its_value():
    lines = rows(curve([0.1, 0.2]), references=[ReferenceLine("paper", 0.4)])
    assert "paper 0.4000" in lines[0]
    (reference,) = [line for line in lines if line.startswith("0.4┤")]
    assert " " not in reference


@pytest.mark.parametrize("bad", [math.nan, math.inf, -math.inf])
def test_what_is_not_finite_leaves_a_gap(bad):
    def widest_gap(values):
        return max(b - a for a, b in pairwise(inked_columns(rows(curve(values)))))

    assert widest_gap([1, 2, 3, 4, 5, 6, 7]) == 1
    assert widest_gap([1, 2, 3, bad, 5, 6, 7]) > 8


@pytest.mark.parametrize("value", [0, 0.3, -7, 1e12, 1e-12])
@pytest.mark.parametrize("count", [1, 5])
def test_one_point_or_one_value_has_a_readable_axis(value, count):
    lines = rows(curve([value] * count))[1:]
    ticks = [float(line.partition("┤")[0]) for line in lines if "┤" in line]
    assert len(set(ticks)) == len(ticks) >= 2
    assert min(ticks) <= value <= max(ticks)
    assert sum(line.count("●") for line in lines) == 1


def test_large_labels_are_whole():
    labels = Axis.on_rows([3.0e7, 4.0e7], rows=9).ticks()
    assert labels[3.5e7] == "3.5e7"


def test_a_spike_in_ten_thousand_epochs_is_kept():
    values = [1.0] * 10_000
    values[4320], values[17] = 9.0, math.nan
    points = curve(values).points(80)
    assert len(points) <= 162
    assert {(1, 1.0), (4321, 9.0), (10_000, 1.0)} <= set(points)


def test_the_cursor_reads_every_curve_at_its_epoch():
    lines = rows(curve([0.5, 0.25, 0.125], "long"), curve([0.75], "short"), cursor=2)
    assert lines[0] == "● long 0.2500  ● short –"


def test_long_names_are_shortened_until_every_curve_is_in_the_legend():
    curves = [curve([n], f"a-long-name-for-a-run-{n}") for n in range(1, 8)]
    legend = "".join(rows(*curves)[:4])
    assert all(f"-{n} {n}" in legend for n in range(1, 8))


@settings(max_examples=150, deadline=None, derandomize=True)
@given(
    st.lists(st.tuples(st.floats(), st.floats()), min_size=1, max_size=12),
    st.integers(0, 60),
    st.integers(0, 30),
    st.booleans(),
)
def test_any_values_fit_any_size(points, width, height, plane):
    x, y = zip(*points, strict=True)
    lines = rows(curve(y, x=x if plane else None, best_epoch=1), width=width, height=height)
    assert 1 <= len(lines) <= max(height, 1)
    assert all(len(line) == width for line in lines if "┤" in line)
