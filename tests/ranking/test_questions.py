"""How a window's orders are cut into what is shown and what is wanted."""

import numpy as np
import pytest

from tvdiff_pyg.interactions import Interactions
from tvdiff_pyg.interactions.windows import Window
from tvdiff_pyg.ranking.questions import next_items, open_orders

ITEMS, UNHEARD_OF = 100, 99
PAST = [(0, [1, 50]), (1, [60]), (3, range(UNHEARD_OF))]


def window(later, seconds_apart=0, **fields):
    """From each later order's user and items."""
    lines = [
        (user, item, key, 1000 * key + step * seconds_apart)
        for key, (user, items) in enumerate([*PAST, *later])
        for step, item in enumerate(items)
    ]
    user, item, key, time = np.array(lines).T
    fields |= {"timestamp": time * 1.0, "order_key": key.astype(np.int32), "ordered": True}
    return Window.cut(Interactions(np.stack([user, item]), (4, ITEMS), **fields), key >= len(PAST))


def parts(questions):
    """Each one's user, cart, earlier items and wanted items."""
    known, in_cart = questions.histories, questions.histories.in_cart
    columns = (known.keep(in_cart), known.keep(~in_cart), questions.wanted)
    return sorted(
        (user, *(column.items_of(row).tolist() for column in columns))
        for row, user in enumerate(questions.users.tolist())
    )


def test_half_an_order_is_shown_and_only_items_with_a_past_count():
    later = [(0, [2, 3, 3, 4, 5, 6, UNHEARD_OF]), (1, range(30)), (2, [7, UNHEARD_OF])]
    small, large = parts(open_orders(window([*later, (2, range(90))]), 99, seed=0))
    assert (small[0], len(small[1]), small[2]) == (0, 2, [50, 1])
    assert sorted(small[1] + small[3]) == [2, 3, 4, 5, 6]
    assert len(large[1]) == 10 and sorted(large[1] + large[3]) == [*range(30)]


def test_the_same_carts_are_asked_with_and_without_their_customers():
    orders = window([(n % 2, range(n + 2, n + 8)) for n in range(20)])
    known, alone = (parts(open_orders(orders, 9, 0, customers=share)) for share in (1, 0))
    assert len(known) == 9 and all(earlier for _, _, earlier, _ in known)
    assert [(user, cart, [], wanted) for user, cart, _, wanted in known] == alone
    assert parts(open_orders(orders, 9, seed=1)) != known


def test_a_varied_cart_shows_something_and_leaves_something():
    found = parts(open_orders(window([(2, range(4))] * 30), 99, seed=0, varied=True))
    assert {len(cart) for _, cart, _, _ in found} == {1, 2, 3}
    assert all(sorted(cart + wanted) == [0, 1, 2, 3] for _, cart, _, wanted in found)


@pytest.mark.parametrize("repeats", [False, True])
def test_each_click_of_a_session_follows_those_before_it(repeats):
    sessions = window([(2, [5, 6, 5, 7]), (2, [8])], seconds_apart=1, repeats=repeats)
    expected = [(2, [5], [], [6]), (2, [5, 6], [], [7])] + [(2, [6, 5], [], [5])] * repeats
    assert parts(open_orders(sessions, 99, seed=0)) == expected


@pytest.mark.parametrize("later", [[], [(0, [2])], [(0, [UNHEARD_OF])]])
def test_a_window_may_have_no_cart(later):
    assert parts(open_orders(window(later), 99, seed=0)) == []


def test_next_items_are_wanted_after_the_past_alone():
    found = next_items(window([(0, [1, 2]), (1, [60]), (2, [3])]), 99, seed=0)
    assert parts(found) == [(0, [], [50, 1], [2]), (2, [], [], [3])]
