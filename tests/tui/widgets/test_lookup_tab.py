"""The Lookup tab, with its questions answered in this process."""

import shutil
from pathlib import Path

import pytest

from tvdiff_pyg import Recommender
from tvdiff_pyg.cli import lookup
from tvdiff_pyg.tui.state.lookup_process import LookupProcess, LookupResponse

RUN = Path(__file__).parents[2] / "fixtures/format-2/buy-again"


@pytest.fixture
def model(root, monkeypatch):
    model = Recommender.load(shutil.copytree(RUN, root / "a"), device="cpu")

    async def ask(self, request, wanted):
        answer = lookup._lists if request.item is None else lookup._reasons
        return LookupResponse.model_validate(answer(model, request))

    monkeypatch.setattr(LookupProcess, "ask", ask)
    return model


def shown(user):
    table = user.main_screen.query_one("#recommendations")
    return [table.get_row_at(row)[2].plain for row in range(table.row_count)]


@pytest.mark.slow
async def test_a_cart_is_looked_up_alone_and_with_its_user(dashboard, model):
    cart = ["item-2", "item-5"]
    async with dashboard((160, 48)) as user:
        await user.press("4", "tab", *"item-2, item-5,gone", "enter")
        await user.sees("Unknown item 'gone'")
        assert shown(user) == [r.title or r.item for r in model.recommend_basket(cart, 20)]
        await user.press("shift+tab", *"user-7", "enter")
        await user.sees("History of user-7")
        assert shown(user) == [
            r.title or r.item for r in model.recommend("user-7", 20, recent=cart)
        ]


@pytest.mark.slow
async def test_the_lists_outlive_a_resize(dashboard, model):
    best, had = model.recommend("user-0", 2), model.history("user-0")[0]
    async with dashboard((160, 48)) as user:
        await user.press("4", "enter")
        await user.sees("History of user-0")
        await user.press("down", "down")
        for size in ((80, 30), (200, 50), (100, 30), (160, 48)):
            await user.pilot.resize_terminal(*size)
            await user.pilot.pause()
            await user.sees(f"Why {best[1].item}", had.title or had.item, seconds=2)
            assert shown(user)[:2] == [row.title or row.item for row in best]
