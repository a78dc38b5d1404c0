"""What can be said of a model without loading torch."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from importlib.util import find_spec
from itertools import chain
from typing import Any, Literal

from tvdiff_pyg.settings.base import DataSize, GradientSettings, ModelSettings, unknown

PRESETS = ("default", "paper")

Presets = Mapping[str, Mapping[str, Any]]
"""Values by preset, for the model and for training. A nested mapping adds one data set's own."""
SearchSpace = Mapping[str, Any]
"""By setting, a list of choices or a range, ``{"low": 1, "high": 9, "log": True}``.

A range holds whole numbers if both of its ends are integers.
"""


@dataclass(frozen=True)
class ModelInfo:
    """A model's name, settings, presets and search space."""

    name: str
    title: str
    paper: str
    settings: type[ModelSettings]
    serves_baskets: bool
    """Whether it scores from a history alone, and so can serve a user it never saw."""
    presets: Presets = field(default_factory=dict, hash=False)
    preset_changes: tuple[Presets, ...] = field(default=(), hash=False)
    """Each subclass's own presets. They come after its parent's, and after the size rule."""
    preset_titles: Mapping[str, str] = field(default_factory=dict, hash=False)
    """The titles of those presets that make it another model than its paper's."""
    search_space: SearchSpace = field(default_factory=dict, hash=False)
    """What ``tune`` searches."""
    search_space_when: Mapping[str, SearchSpace] = field(default_factory=dict, hash=False)
    """Spaces that replace it when a search starts from a given ``setting=value``."""
    has_stages: bool | None = None
    """Whether it is trained in epochs. Unset, it is if its settings are ``GradientSettings``."""
    needs: Literal["times", "order", "repeats", "features"] | None = None
    """What the data must have besides its pairs."""
    extra: str | None = None
    """An optional package that it runs on, which the extra of that name installs."""

    @property
    def closed_form(self) -> bool:
        if self.has_stages is None:
            return not issubclass(self.settings, GradientSettings)
        return not self.has_stages

    @property
    def runs_on_any_data(self) -> bool:
        """Whether bare pairs are enough for it, and its package is installed."""
        return not self.needs and (self.extra is None or find_spec(self.extra) is not None)

    @property
    def preset_names(self) -> tuple[str, ...]:
        """The presets that every model has, and then its own."""
        return tuple(dict.fromkeys(chain(PRESETS, self.presets, *self.preset_changes)))

    def title_for(self, preset: str) -> str:
        """What a result of this preset is called."""
        return self.preset_titles.get(preset, self.title)

    def preset_values(
        self, preset: str, source: str, size: DataSize | None = None
    ) -> dict[str, Any]:
        """A preset's values. Data with no ``default`` values of its own gets the size rule.

        So does a benchmark with hidden items, because its values were chosen for another task.
        """
        if preset not in self.preset_names:
            raise unknown("preset", preset, self.preset_names)
        values, own = _parts(self.presets.get(preset, {}), source)
        if preset == "default" and size and (size.cold_start or own is None):
            own = self.settings.for_size(size)
        values |= own or {}
        for changes in self.preset_changes:
            shared, own = _parts(changes.get(preset, {}), source)
            values |= shared | (own or {})
        return values

    def search_space_for(self, hyperparameters: Mapping[str, Any]) -> SearchSpace:
        """The space of a search that starts from these values."""
        for name, value in hyperparameters.items():
            if space := self.search_space_when.get(f"{name}={value}"):
                return space
        return self.search_space


def _parts(table: Mapping[str, Any], source: str) -> tuple[dict[str, Any], dict[str, Any] | None]:
    """A preset's values for any data, and those for this source."""
    shared = {name: value for name, value in table.items() if not isinstance(value, Mapping)}
    return shared, dict(table[source]) if isinstance(table.get(source), Mapping) else None
