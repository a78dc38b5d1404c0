"""The form that starts a run."""

import re
import shlex
from collections.abc import Sequence
from typing import ClassVar

from textual import events, on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Grid, Horizontal, Vertical
from textual.content import Content
from textual.screen import ModalScreen
from textual.suggester import Suggester
from textual.widgets import Button, Footer, Input, Label, Select

from tvdiff_pyg.settings import MODELS
from tvdiff_pyg.settings.info import ModelInfo
from tvdiff_pyg.settings.plugins import plugin_flags
from tvdiff_pyg.text import plain
from tvdiff_pyg.tui.state.form import BUILT_IN, FormState, complete_source, preset_names
from tvdiff_pyg.tui.state.train_process import TrainRequest
from tvdiff_pyg.tui.widgets.settings_editor import SettingsEditor


class StepSelect(Select[str], inherit_bindings=False):
    """A Select that steps through its options with Left and Right, so Up and Down move on."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter,space", "show_overlay", "List"),
        Binding("left", "step(-1)", "Choose", key_display="←→"),
        Binding("right", "step(1)", show=False),
    ]

    def __init__(self, name: str, choices: Sequence[str], value: str) -> None:
        self._choices = choices
        options = [(choice, choice) for choice in choices]
        super().__init__(options, value=value, allow_blank=False, compact=True, name=name)

    def action_step(self, step: int) -> None:
        at = self._choices.index(str(self.value))
        self.value = self._choices[(at + step) % len(self._choices)]


class DataSuggester(Suggester):
    async def get_suggestion(self, value: str) -> str | None:
        return complete_source(value)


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
        self.form = FormState(start_from)
        self._heading, self._editor = title, SettingsEditor(self.form)
        self._hint, self._preview = (
            Label(id="hint", markup=False),
            Label(id="preview", markup=False),
        )
        self._start = Button("Start", compact=True, action="screen.start")
        suggester = DataSuggester(use_cache=False, case_sensitive=True)
        texts = self.form.texts
        self._main: list[Input | StepSelect] = [
            Input(plain(texts["data"]), name="data", suggester=suggester, compact=True),
            StepSelect("model", list(MODELS), texts["model"]),
            StepSelect("preset", preset_names(), texts["preset"]),
            Input(plain(texts.get("device", "")), "auto", name="device", compact=True),
        ]

    def compose(self) -> ComposeResult:
        with Vertical(classes="dialog") as dialog:
            dialog.border_title = Content(self._heading)
            with Grid():
                for box in self._main:
                    yield Label(str(box.name))
                    yield box
            yield self._editor
            yield self._hint
            yield Horizontal(self._preview, self._start, id="outcome")
        yield Footer(show_command_palette=False)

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
        flags = [*plugin_flags(), *request.options()]
        command = shlex.join(["tvdiff-pyg", "train", request.source, *flags])
        self._preview.update(plain(error or f"$ {command}"), layout=False)
        self._preview.set_class(bool(error), "-wrong")
        self._start.disabled = bool(error)
        self._show_hint()

    @on(Input.Submitted)
    def action_start(self) -> None:
        if self.form.error():
            self.app.bell()
        else:
            self.dismiss(self.form.request())

    @on(events.DescendantFocus)
    def _show_hint(self) -> None:
        model = MODELS[self.form.texts["model"]]
        hints = {
            field.name: field.help + f" One of {', '.join(field.choices)}." * bool(field.choices)
            for field in self.form.fields
        } | {
            "data": f"A file's path, or one of {', '.join(BUILT_IN)}. Press → to complete it.",
            "model": _model_hint(model, self.form.texts["preset"]),
            "preset": "The values that the settings below start from.",
        }
        name = next((box.name for box in self._main if box.has_focus_within), None)
        self._hint.update(hints[name or self._editor.field.name], layout=False)


def _model_hint(model: ModelInfo, preset: str) -> str:
    title = model.title_for(preset)
    extends = "" if title == model.title else f", which extends {model.title}"
    return f"{title}{extends}: {model.paper or 'an outside model'}."
