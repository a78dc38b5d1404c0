"""The form that starts a run."""

import asyncio
import os
import re
import shlex
from typing import ClassVar, get_args

from textual import events, on, work
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Grid, Horizontal, Vertical
from textual.content import Content
from textual.screen import ModalScreen
from textual.widgets import Button, Input, Label, Select

from tvdiff_pyg.errors import SettingsError
from tvdiff_pyg.settings import MODELS
from tvdiff_pyg.settings.data import Split
from tvdiff_pyg.settings.info import ModelInfo
from tvdiff_pyg.settings.plugins import plugin_flags
from tvdiff_pyg.text import plain
from tvdiff_pyg.tui.screens.data_check import DataCheckScreen
from tvdiff_pyg.tui.state.form import (
    BUILT_IN,
    FormState,
    complete_path,
    complete_source,
    preset_names,
)
from tvdiff_pyg.tui.state.outside_models import add_outside_models, name_plugin
from tvdiff_pyg.tui.state.train_process import TrainRequest
from tvdiff_pyg.tui.widgets.bars import KeyBar
from tvdiff_pyg.tui.widgets.form_boxes import Completer, StepSelect
from tvdiff_pyg.tui.widgets.settings_editor import SettingsEditor

_GO_WITHOUT_SAYING = (("model", "tvdiff"), ("preset", "default"))
_HINTS = {
    "data": f"A file's path, or one of {', '.join(BUILT_IN)}. Press → to complete it.",
    "items": "A catalogue: a file of item ids and their features, with which items that nobody "
    "has had can be recommended too.",
    "split": "What is tested on: the latest rows (time), each user's last, or a random share. "
    "auto is time if the file has times, and otherwise random.",
    "deploy": "After the test, learn from every row. auto does so for a file with no split.",
    "preset": "The values that the settings below start from.",
    "plugin": "A .py file or a module that registers your own models. Press enter to load it.",
}


class RunFormScreen(ModalScreen[TrainRequest | None]):
    """Every setting of the chosen model. Only those that the user changes are passed on."""

    AUTO_FOCUS = "Input"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("ctrl+s", "start", "Start"),
        Binding("escape", "dismiss", "Cancel"),
        Binding("up", "app.focus_previous", "Move", key_display="↑↓"),
        Binding("down", "app.focus_next", show=False),
    ]

    def __init__(self, title: str, start_from: TrainRequest) -> None:
        super().__init__()
        add_outside_models()
        self.form = FormState(start_from)
        self._heading, self._editor = title, SettingsEditor(self.form)
        self._hint, self._preview = (
            Label(id="hint", markup=False),
            Label(id="preview", markup=False),
        )
        self._start = Button("Start", compact=True, action="screen.start")
        texts, paths = self.form.texts, Completer(complete_path)

        def box(name: str, if_empty: str = "", completer: Completer | None = None) -> Input:
            text = plain(texts.get(name, ""))
            return Input(text, if_empty, name=name, suggester=completer, compact=True)

        self._model = StepSelect("model", list(MODELS), texts["model"])
        self._preset = StepSelect("preset", preset_names(), texts["preset"])
        self._split = StepSelect("split", ["", *get_args(Split)], texts.get("split", ""), "auto")
        self._plugin = box("plugin", "none", paths)
        self._main: list[Input | StepSelect] = [
            box("data", completer=Completer(complete_source)),
            box("items", "none", paths),
            self._split,
            StepSelect("deploy", ["", "true", "false"], texts.get("deploy", ""), "auto"),
            self._model,
            self._preset,
            self._plugin,
            box("device", "auto"),
        ]

    def compose(self) -> ComposeResult:
        with Vertical(classes="dialog") as dialog:
            dialog.border_title = Content(self._heading)
            with Horizontal(id="boxes"):
                for column in (self._main[:4], self._main[4:]):
                    yield Grid(*(part for box in column for part in (Label(str(box.name)), box)))
            yield self._editor
            yield self._hint
            yield Horizontal(self._preview, self._start, id="outcome")
        yield KeyBar()

    @on(Input.Changed)
    @on(Select.Changed)
    def check_form(self) -> None:
        """Check every value, and show either the error or the same run as a command."""
        for box in self._main:
            if box.value != plain(self.form.texts.get(str(box.name), "")):
                self.form.texts[str(box.name)] = str(box.value)
        error, request = self.form.error(), self.form.request()
        wrong = {name for name in re.findall(r"\w+", error) if self.form.texts.get(name)}
        self._editor.show(wrong)
        for box in self._main:
            box.set_class(box.name in wrong, "-wrong")
        self._split.disabled = all(field.name != "split" for field in self.form.fields)
        unusual = {k: v for k, v in request.values.items() if (k, v) not in _GO_WITHOUT_SAYING}
        flags = [*plugin_flags(), *TrainRequest(values=unusual).options()]
        command = shlex.join(["tvdiff-pyg", "train", request.source, *flags])
        self._preview.update(plain(error or f"$ {command}"), layout=False)
        self._preview.set_class(bool(error), "-wrong")
        self._start.disabled = bool(error)
        self._show_hint()

    @on(Input.Submitted)
    def _submit(self, event: Input.Submitted) -> None:
        if event.input is self._plugin and event.value:
            self._load_plugin(os.path.expanduser(event.value))  # noqa: PTH111
        else:
            self.action_start()

    def action_start(self) -> None:
        """A file is inspected first, so that a misread one is seen before any training."""
        request = self.form.request()

        def go_on(wanted: bool | None) -> None:
            if wanted:
                self.dismiss(request)

        if self.form.error():
            self.app.bell()
        elif request.source in BUILT_IN and not request.values.get("items"):
            self.dismiss(request)
        else:
            self.app.push_screen(DataCheckScreen(request), go_on)

    @work(exclusive=True)
    async def _load_plugin(self, plugin: str) -> None:
        self._hint.update(f"Loading {plain(plugin)}…")
        try:
            models = await asyncio.to_thread(name_plugin, plugin)
        except SettingsError as error:
            self._hint.update(Content.styled(plain(str(error)), "$error"))
            return
        self._preset.offer(preset_names(), self.form.texts["preset"])
        self._model.offer(list(MODELS), models[0] if models else self.form.texts["model"])
        self._model.focus()

    @on(events.DescendantFocus)
    def _show_hint(self) -> None:
        model = MODELS[self.form.texts["model"]]
        hints = {
            field.name: field.help + f" One of {', '.join(field.choices)}." * bool(field.choices)
            for field in self.form.fields
        }
        hints |= _HINTS | {"model": _model_hint(model, self.form.texts["preset"])}
        name = next((box.name for box in self._main if box.has_focus_within), None)
        self._hint.update(hints[name or self._editor.field.name], layout=False)


def _model_hint(model: ModelInfo, preset: str) -> str:
    title = model.title_for(preset)
    extends = "" if title == model.title else f", which extends {model.title}"
    return f"{title}{extends}: {model.paper or 'an outside model'}."
