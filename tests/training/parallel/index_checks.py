"""What each rank checks of an index that all of them have built."""

import tempfile
from pathlib import Path
from unittest.mock import patch

import numpy as np
from numpy.testing import assert_array_equal
from scipy.sparse import csr_array

from tvdiff_pyg.distributed.host_memory import is_mapped
from tvdiff_pyg.distributed.launch import process_group
from tvdiff_pyg.interactions import Interactions, ItemFeatures
from tvdiff_pyg.ranking import kernels, spectrum, stacking
from tvdiff_pyg.ranking.index import KINDS, Index
from tvdiff_pyg.ranking.stored import _arrays_of
from tvdiff_pyg.settings.ranker import RankerSettings
from tvdiff_pyg.shard import WHOLE

USERS, ITEMS, ROWS = 70, 53, 900


def rows_for_every_signal():
    chance = np.random.RandomState(0)
    pairs = np.stack([chance.randint(USERS, size=ROWS), chance.zipf(1.3, ROWS) % (ITEMS - 2)])
    times = np.sort(chance.rand(ROWS)) * 1e6
    return Interactions(
        pairs,
        (USERS, ITEMS),
        times,
        order_key=(times // 2e5).astype(np.int32),
        ordered=True,
        features=ItemFeatures(
            csr_array(chance.rand(ITEMS, 9) < 0.3, dtype="f"), chance.randn(ITEMS, 2).astype("f")
        ),
    )


def build(rows):
    """The index's arrays, and for how many rows this process has looked for the best links."""
    with patch.object(kernels, "best", wraps=kernels.best) as spy:
        index = Index.build(rows, RankerSettings(ranker=True))
    assert [*index.signals] == [kind.name for kind in KINDS]
    arrays = dict(each for name, part in index.signals.items() for each in _arrays_of(part, name))
    return arrays, sum(len(call.args[-1]) for call in spy.call_args_list)


def check_index():
    stacking.BLOCK_ROWS = spectrum.BLOCK_ROWS = 4
    stacking._LINKS_IN_A_RANGE = 500
    with process_group() as (group, _):
        divided, own_work = build(rows := rows_for_every_signal())
        with WHOLE.as_current():
            alone, all_work = build(rows)
        assert group.total(own_work) == all_work
        assert own_work < 1.3 * all_work / group.count
        for name, expected in alone.items():
            assert_array_equal(divided[name], expected, name, strict=True)
            assert is_mapped(divided[name]) or expected.size <= 1, name
        group.barrier()
        assert not [*Path(tempfile.gettempdir()).glob("tvdiff-pyg-*")]
