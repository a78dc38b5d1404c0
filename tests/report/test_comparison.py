import pytest

from tvdiff_pyg.report.comparison import Comparison
from tvdiff_pyg.runs.events import Tally

BASELINES = {"popularity": 40, "recent_popularity": 50, "buy_again": 70}


@pytest.mark.parametrize(
    ("users", "found", "interval", "verdict"),
    [
        (100, 65, (5, 25), "ahead"),
        (100, 55, (-5, 15), "unclear"),
        (100, 35, (-25, -5), "behind"),
        (29, 65, None, "unclear"),
    ],
)
def test_a_verdict_needs_an_interval_that_leaves_out_zero(users, found, interval, verdict):
    margins = dict.fromkeys(BASELINES, 10)
    tally = Tally(users=users, pairs=500, found=found, baselines=BASELINES, margins=margins)
    comparison = Comparison.of(tally)
    assert (comparison.interval, comparison.verdict) == (interval, verdict)
    assert (comparison.baseline, comparison.strongest.lead) == ("recent_popularity", found - 70)
