"""Each kernel against dense NumPy."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from tests.ranking.dense import dense_of, links_of
from tvdiff_pyg.ranking import links as sparse
from tvdiff_pyg.ranking.links import Links

ROWS, ITEMS, PLACES = 9, 23, 8
STRAYS = (-1, ITEMS, 2**31 - 1, -(2**31))


@pytest.fixture(params=range(3))
def chance(request):
    return np.random.RandomState(request.param)


@pytest.fixture(autouse=True)
def _scratch_is_left_clean():
    yield
    slots, sums, _ = sparse._scratch.sized(ITEMS)
    assert (slots == -1).all() and not sums.any()


def draw(chance, rows, *columns):
    """Small whole numbers, whose sums are exact and often tie. The first row is empty."""
    dense = chance.randint(1, 4, (rows, ITEMS, *columns)).astype(np.float32)
    dense[chance.rand(rows, ITEMS) > 0.25], dense[0] = 0, 0
    return dense


def with_strays(seeds):
    """Each row but the first ends in seeds that are out of range."""
    ends = seeds.start[2:].repeat(len(STRAYS))
    target = np.insert(seeds.target, ends, STRAYS * (seeds.num_rows - 1))
    start = seeds.start + len(STRAYS) * (np.arange(seeds.num_rows + 1) - 1).clip(min=0)
    return Links.of(start, target, np.insert(seeds.value, ends, 5, axis=0), ITEMS)


@pytest.fixture
def items(chance):
    """Distinct items, among which some are out of range. The last row has none."""
    items = np.stack([chance.permutation(ITEMS)[:PLACES] for _ in range(ROWS)]).astype(np.int32)
    items[1::2, -len(STRAYS) :], items[-1] = STRAYS, -1
    return items


def at(dense, items, missing=0):
    """From ``[rows, ..., every item]`` to ``[rows, ..., places]``."""
    items = np.expand_dims(items, tuple(range(1, dense.ndim - 1)))
    found = np.take_along_axis(dense, items.clip(0, ITEMS - 1), -1)
    return np.where((items >= 0) & (items < ITEMS), found, missing)


@pytest.mark.parametrize("count", [1, 2, 5, ITEMS + 3])
def test_best_gives_the_largest_sums_and_a_tie_to_the_lower_item(chance, count):
    seeds, links, barred = draw(chance, ROWS), draw(chance, ITEMS), draw(chance, ROWS)
    found, sums = sparse.best(
        with_strays(links_of(seeds)), links_of(links), count, with_strays(links_of(barred))
    )
    totals = np.pad(seeds @ links * (barred == 0), ((0, 0), (0, 3)))
    order = (-totals).argsort(kind="stable")[:, :count]
    expected = np.take_along_axis(totals, order, 1)
    assert_array_equal(sums, expected)
    assert_array_equal(found, np.where(expected > 0, order, -1))


def test_best_counts_a_target_once_even_if_its_links_are_worth_nothing():
    links = Links.of([0, 2, 4], [0, 1, 0, 1], [0, 2, 0, 0], 2)
    assert sparse.best(links_of(np.ones((1, 2))), links, 3)[0].tolist() == [[1, 0, -1]]


def test_follow_sums_and_takes_maxima_over_one_link(chance, items):
    seeds, links = draw(chance, ROWS, 2), draw(chance, ITEMS, 3)
    sums, most = sparse.follow(with_strays(links_of(seeds)), links_of(links), items)
    assert_array_equal(sums, at(np.einsum("rsw,stv->rwvt", seeds, links), items))
    reached = seeds.any(2)[:, :, None, None] * links
    assert_array_equal(most, at(reached.max(1).transpose(0, 2, 1), items))


def test_a_walk_stays_among_the_seeds_and_the_items(chance, items):
    seeds, links = draw(chance, ROWS), draw(chance, ITEMS)
    reach = sparse.walk(with_strays(links_of(seeds)), links_of(links), items, hops=3)
    inside = (seeds > 0) | (items[:, :, None] == np.arange(ITEMS)).any(1)
    assert reach[:, -1].any()
    for hop in range(3):
        seeds = seeds @ links * inside
        assert_array_equal(reach[:, hop], at(seeds, items))


def test_find_and_values_at_look_a_rows_own_links_up(chance, items):
    dense = draw(chance, ROWS, 2)
    kept = dense.any(2)
    places = np.where(kept, kept.cumsum().reshape(kept.shape) - 1, -1)
    assert_array_equal(sparse.find(links_of(dense), items), at(places, items, missing=-1))
    found = sparse.values_at(with_strays(links_of(dense)), items)
    assert_array_equal(found, at(dense.transpose(0, 2, 1), items))


@pytest.mark.parametrize("count", [1, 6, ITEMS])
def test_take_turns_keeps_the_first_distinct_offers(chance, count):
    offers, barred = chance.randint(-2, ITEMS + 2, (ROWS, 30)).astype(np.int32), draw(chance, ROWS)
    found = sparse.take_turns(offers, count, with_strays(links_of(barred)))
    for row in range(ROWS):
        free = [i for i in dict.fromkeys(offers[row]) if 0 <= i < ITEMS and not barred[row, i]]
        assert found[row].tolist() == (free + [-1] * count)[:count]


@pytest.mark.parametrize("steps", [2, 30])
def test_overlaps_are_inner_products_with_the_first_seeds(chance, items, steps):
    seeds, links = draw(chance, ROWS), draw(chance, ITEMS)
    expected = np.zeros((ROWS, steps, ITEMS))
    for row in range(ROWS):
        first = seeds[row].nonzero()[0][:steps]
        expected[row, : len(first)] = links[first] @ links.T
    found = sparse.overlaps(with_strays(links_of(seeds)), links_of(links), items, steps)
    assert_array_equal(found.transpose(0, 2, 1), at(expected, items))


def test_embed_gates_each_step_and_reuses_the_last_gate(chance):
    seeds = draw(chance, ROWS)
    table, gates = (chance.randn(rows, 5).astype(np.float32) for rows in (ITEMS, 3))
    links = with_strays(links_of(seeds))
    assert_allclose(sparse.embed(links, table), seeds @ table, atol=1e-5)
    step = ((seeds > 0).cumsum(1) - 1).clip(0, 2)
    expected = np.einsum("ri,id,rid->rd", seeds, table, gates[step])
    assert_allclose(sparse.embed(links, table, gates), expected, atol=1e-5)


def test_dots_are_inner_products_with_a_rows_items(chance, items):
    vectors, table = (chance.randn(rows, 5).astype(np.float32) for rows in (ROWS, ITEMS))
    assert_allclose(sparse.dots(vectors, table, items), at(vectors @ table.T, items), atol=1e-5)


def test_a_view_of_rows_is_followed_as_those_rows_are(chance, items):
    seeds, links = links_of(draw(chance, ROWS)), links_of(draw(chance, ITEMS))
    some = seeds.rows(span := slice(3, 7))
    assert_array_equal(sparse.best(some, links, 4)[0], sparse.best(seeds, links, 4)[0][span])
    whole = sparse.walk(seeds, links, items, 2)
    assert_array_equal(sparse.walk(some, links, items[span], 2), whole[span])


def test_arrays_that_do_not_fit_each_other_never_reach_a_kernel(items):
    seeds, table = Links.identity(ROWS), np.ones((ITEMS, 4), np.float32)
    for call in (
        lambda: sparse.follow(seeds, seeds, items[1:]),
        lambda: sparse.walk(seeds, seeds, items[1:], 1),
        lambda: sparse.best(seeds, seeds, 1, barred=Links.identity(2)),
        lambda: sparse.dots(np.ones((ROWS, 5), np.float32), table, items),
        lambda: sparse.embed(seeds, table, gates=table[:, 1:]),
        lambda: sparse.embed(seeds, table, gates=table[:0]),
        lambda: seeds.with_value(np.ones(ROWS - 1)),
        lambda: seeds.with_value(np.ones((ROWS, 0))),
    ):
        with pytest.raises(ValueError, match="do not agree"):
            call()


def test_links_are_cut_and_turned_as_a_matrix_is(chance):
    dense = draw(chance, ROWS)
    links = links_of(dense)
    assert_array_equal(dense_of(links.keep(links.value[:, 0] > 1)), dense * (dense > 1))
    assert_array_equal(dense_of(links.first(2)), dense * ((dense > 0).cumsum(1) <= 2))
    rank = (-dense).argsort(kind="stable").argsort()
    assert_array_equal(dense_of(links.strongest(3)), dense * (rank < 3))
    assert_array_equal(dense_of(links.transposed(slice(2, 5))), dense.T[2:5])
    assert_array_equal(dense_of(links.rows(slice(1, 4)).first(2)), dense_of(links.first(2))[1:4])
    twice = (np.tile(part, 2) for part in (links.source, links.target, links.value[:, 0]))
    assert_array_equal(dense_of(Links.of_entries(*twice, dense.shape)), 2 * dense)
