"""The Lookup tab: what the selected run recommends to a user or for a cart, and why."""

import csv
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from typing import ClassVar

from rich.text import Text
from textual import events, on, work
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Grid, Horizontal, VerticalScroll
from textual.content import Content
from textual.suggester import SuggestFromList
from textual.widgets import DataTable, Input, Label

from tvdiff_pyg.errors import RunError
from tvdiff_pyg.text import counted, plain
from tvdiff_pyg.tui import formatting
from tvdiff_pyg.tui.charts.bars import bar_chart
from tvdiff_pyg.tui.state.lookup_process import (
    LookupItem,
    LookupProcess,
    LookupRequest,
    LookupResponse,
)
from tvdiff_pyg.tui.state.run import WatchedRun
from tvdiff_pyg.tui.themes import Palette, palette_of
from tvdiff_pyg.tui.widgets.drawn import Panel
from tvdiff_pyg.tui.widgets.run_tab import RunTab

_MOST_CAUSES, _LEAST_EFFECT = 8, 0.01
_LEAST_TITLE_WIDTH = 24


class LookupTab(RunTab):
    """The user and the cart stay while the selected run changes, so that runs can be compared."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("down", "focus_list", show=False),
        Binding("escape", "screen.back", "Back to the runs"),
    ]

    def __init__(self, id: str) -> None:
        super().__init__(id=id)
        self._process = LookupProcess()
        self._run: WatchedRun | None = None
        self._user = self._example = ""
        self._cart: list[str] = []
        self._request: LookupRequest | None = None
        self._lists = LookupResponse()
        self._why = Panel("why", framed=False)

    def compose(self) -> ComposeResult:
        with Horizontal(id="ask"):
            yield Label("user")
            yield Input(id="user", compact=True)
            yield Label("cart")
            yield Input(id="cart", placeholder="id, id", compact=True)
            yield Label(id="reply", markup=False)
        with Grid():
            yield DataTable[Text](
                id="recommendations",
                cursor_type="row",
                cursor_foreground_priority="renderable",
                show_header=False,
            )
            yield VerticalScroll(self._why, classes="panel", can_maximize=True)
            yield DataTable[Text](id="history", cursor_type="none", show_header=False)

    def action_focus_list(self) -> None:
        if self.query_one("#ask").has_focus_within:
            self.query_one("#recommendations").focus()

    async def on_unmount(self) -> None:
        await self._process.close()

    def redraw(self, selected: WatchedRun, shown: Sequence[WatchedRun]) -> None:
        self._run, users = selected, []
        with suppress(RunError):  # A lookup will say what is wrong.
            users = selected.folder.ids().users
        self._example = users[0] if users else ""
        box = self.query_one("#user", Input)
        box.suggester = SuggestFromList([user for user in users if user.isprintable()])
        box.placeholder = plain(self._example)
        self._look_up()

    @on(Input.Submitted)
    def _submit(self, event: Input.Submitted) -> None:
        user, cart = (box.value for box in self.query(Input))
        self._cart = [id_ for id_ in next(csv.reader([cart], skipinitialspace=True)) if id_.strip()]
        self._user = user or ("" if self._cart else self._example)
        event.input.select_all()
        self._look_up()

    def _look_up(self) -> None:
        if self._run and (self._user or self._cart):
            run, user, cart = str(self._run.folder.path), self._user or None, self._cart or None
            self._request = LookupRequest(run=run, user=user, cart=cart)
            self._fill(LookupResponse(), "Asking the model…")
            self._ask(self._request)
        else:
            self._fill(LookupResponse(), "Type a user's id, or a cart, and press enter.")

    @on(DataTable.RowHighlighted, "#recommendations")
    def _explain(self, event: DataTable.RowHighlighted) -> None:
        if self._request and event.cursor_row < len(self._lists.recommendations):
            item = self._lists.recommendations[event.cursor_row]
            self._request = self._request.model_copy(update={"item": item.id, "k": _MOST_CAUSES})
            self._show_why(
                f"Why {item.id}" + f" · {item.title}" * bool(item.title),
                LookupResponse(notes=["Asking why…"]),
            )
            self._ask(self._request)

    @work
    async def _ask(self, request: LookupRequest) -> None:
        # Answers are slow, so runs and items that the cursor only passed over are never asked.
        answer = await self._process.ask(request, wanted=lambda: request is self._request)
        if answer is None or request is not self._request:
            return
        if request.item is None:
            self._fill(answer, " ".join(answer.notes) or "Press ↓ for the reasons of other items.")
        else:
            self._why.show("", partial(_reasons, answer, bool(self._cart), palette_of(self)))

    def _show_why(self, title: str, answer: LookupResponse) -> None:
        self.query_one(VerticalScroll).border_title = Content(plain(title))
        self._why.show("", partial(_reasons, answer, bool(self._cart), palette_of(self)))

    def _fill(self, answer: LookupResponse, note: str) -> None:
        reply = self.query_one("#reply", Label)
        reply.update(plain(answer.error or note))
        reply.set_class(answer.error is not None, "-wrong")
        self._lists = answer
        self._show_why("Why", LookupResponse())
        self._show_lists()

    @on(events.Resize)
    def _refit(self) -> None:
        table = self.query_one("#recommendations", DataTable)
        row = table.cursor_row
        with table.prevent(DataTable.RowHighlighted):
            self._show_lists()
            table.move_cursor(row=row)

    def _show_lists(self) -> None:
        history = self._lists.history
        whose = f" of {plain(self._user)} · {counted(len(history), 'item')}" * bool(history)
        self._list("history", f"History{whose}", history)
        self._list("recommendations", "Recommendations", self._lists.recommendations)

    def _list(self, name: str, title: str, items: list[LookupItem]) -> None:
        muted = palette_of(self).muted
        table = self.query_one(f"#{name}", DataTable).clear(columns=True)
        table.border_title = Content(title)
        columns = [[Text(plain(item.title or item.id)) for item in items]]
        if any(item.score is not None for item in items):
            ranks = [Text(f"{rank:2}", muted) for rank in range(1, len(items) + 1)]
            scores = [Text(formatting.number(item.score or 0), muted) for item in items]
            columns = [ranks, scores, *columns]
        names, ids = columns[-1], [Text(plain(item.id), muted) for item in items]
        # Each column has a space on both sides, and the scrollbar takes one more.
        room = table.size.width - sum(map(_width, columns[:-1])) - 3
        if any(item.title for item in items) and room - _width(ids) >= _LEAST_TITLE_WIDTH:
            columns.append(ids)
            room -= _width(ids)
        for text in names:
            text.truncate(max(room, 1), overflow="ellipsis")
        for column in columns:  # The table would measure them only after it has drawn them blank.
            table.add_column("", width=_width(column) - 2)
        table.add_rows(zip(*columns, strict=True))


def _width(column: list[Text]) -> int:
    return max((cell.cell_len for cell in column), default=0) + 2


def _reasons(answer: LookupResponse, of_cart: bool, palette: Palette, width: int) -> list[Text]:
    sections = {
        "What each signal adds to its score": list(answer.signals.items()),
        f"What it owes to items of the {'cart' if of_cart else 'history'}": [
            (cause.title or cause.id, cause.score or 0) for cause in answer.causes
        ],
    }
    lines: list[Text] = []
    for heading, effects in sections.items():
        most = max((abs(effect) for _, effect in effects), default=0)
        large = [(name, effect) for name, effect in effects if abs(effect) > _LEAST_EFFECT * most]
        rows = [(name, effect, formatting.effect(effect, most)) for name, effect in large]
        if rows:
            lines += [Text()] * bool(lines)
            lines += [Text(heading, palette.muted), *bar_chart(rows, width, palette)]
    lines += [Text(plain(note), palette.muted) for note in answer.notes]
    return lines + [Text(plain(answer.error or ""), palette.bad)] * bool(answer.error)
