"""An open run. What requests derive from it is computed once, when it is first needed."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tvdiff_pyg.errors import DataError, ServingError, SettingsError, TrainingError
from tvdiff_pyg.options import option, spells_flags
from tvdiff_pyg.ranking.scores import Scores
from tvdiff_pyg.runs import FORMAT_VERSION, RunFolder
from tvdiff_pyg.serving.catalogue import CatalogueColumns
from tvdiff_pyg.serving.dense import DenseScores, finite
from tvdiff_pyg.serving.model import ServedModel
from tvdiff_pyg.serving.records import warn
from tvdiff_pyg.serving.vocabulary import NEW, DataFilter, Mask, Vocabulary
from tvdiff_pyg.settings import DataSettings, model_info
from tvdiff_pyg.settings.info import ModelInfo
from tvdiff_pyg.text import quoted

# How each filter's reason begins in a run's count of dropped rows.
_FILTER_REASONS = {
    "min_rating": "rating below",
    "min_user_items": "user with fewer",
    "min_item_users": "item with fewer",
}
_QUIET_SECONDS = 60 * 86_400
_TRAIT_WIDTH = 256


def open_model(folder: RunFolder, device: str, mapped: bool = True) -> ServedModel:
    """From the run's index alone where that is enough, since torch takes seconds to import."""
    from tvdiff_pyg.ranking.stored import load_index  # Numba is slow to import too.
    from tvdiff_pyg.serving.indexed_model import IndexedModel

    manifest, result = folder.manifest(), folder.result()
    if result and folder.index_file.name in manifest.checksums:
        pipeline, known, needs_model = load_index(folder, mapped)
        if not needs_model:
            folder.verify(folder.ids_file, folder.result_file)
            return IndexedModel(folder, device, pipeline, known)
        del pipeline, known  # The model's run reads them again.

    from tvdiff_pyg.serving.torch_model import TorchModel
    from tvdiff_pyg.storage.trained import TrainedRun

    trained = TrainedRun.load(folder.path, device)
    if trained.pipeline is None:
        return TorchModel(trained)
    if result and manifest.format < FORMAT_VERSION:
        warn(
            f"{folder.path} is of format {manifest.format}, so its index is built each time it "
            "is opened. `tvdiff-pyg upgrade RUN --out NEW` saves it as a run that opens at once."
        )
    return IndexedModel(folder, device, trained.pipeline, trained.known)


class ServedRun:
    """A run's model, with the ids, titles and catalogue of its users and items.

    Args:
        mapped: Share the index with other processes. Nothing may then overwrite it in place.

    Attributes:
        permitted: A mask of what a server's own allow and deny lists leave, or None for all.
        on_offer: Those of them that are in stock.
    """

    def __init__(self, path: Path, device: str = "auto", mapped: bool = True) -> None:
        with explaining_memory_errors():
            self.model = open_model(RunFolder(path), device, mapped)
        self.folder = RunFolder(path.resolve())
        manifest, ids = self.folder.manifest(), self.model.ids
        self.config = manifest.config
        self.repeats, self.ordered = manifest.data.repeats, manifest.data.ordered
        self.personalizes = self.config.model not in ("popularity", "recent-popularity")
        filters = _data_filters(self.config.data, manifest.data.dropped)
        self.users = Vocabulary("user", ids.users, filters)
        self.items = Vocabulary("item", ids.items, filters)
        self.titles = ids.titles or [""] * len(ids.items)
        self.catalogue = CatalogueColumns(ids)
        self.permit(None)

    def permit(self, items: Mask | None) -> None:
        """Keep every later list within these items."""
        on_offer = items
        if unavailable := self.model.ids.unavailable:
            on_offer = ~self.items.mask_of(unavailable) & (True if items is None else items)
        self.permitted, self.on_offer = items, on_offer

    def use_titles(self, file: str | Path | None, **reading: Any) -> None:
        """Give a file's titles precedence over the run's own."""
        settings = DataSettings.parse({"titles": file, **reading})
        if not file:
            if column := settings.title_col:
                advice = f"needs a titles file: give {option('titles')}."
                raise SettingsError(f"{option('title_col', column)} {advice}")
            return
        from tvdiff_pyg.datasets.files.titles import read_titles

        titles, ids = read_titles(Path(file).expanduser(), settings), self.items.ids
        if titles.keys().isdisjoint(ids):
            raise DataError(
                f"{file} has a title for none of the items, such as {quoted(ids[0])}. "
                f"Name its columns with {option('titles_id_col')} and {option('title_col')}."
            )
        self.titles = list(map(titles.get, ids, self.titles))

    @property
    def title(self) -> str:
        return self.config.title

    @property
    def info(self) -> ModelInfo:
        return model_info(self.config.model)

    @cached_property
    def popularity(self) -> Scores:
        return DenseScores(self.model.popularity[None])

    @cached_property
    def trend(self) -> Scores:
        """The model's scores for an empty history. Read them only if it :attr:`has_trend`."""
        return self.model.scoring(self.model.histories.select([NEW]))

    @property
    def has_trend(self) -> bool:
        return self.model.scores_empty_history or not self.personalizes

    @cached_property
    def dead_items(self) -> Mask | None:
        """Those that once sold, but neither in the last 60 days nor in the last tenth of the pairs.

        The tenth lengthens the wait in a slow log. A few stray dates do not move the log's end.
        """
        histories = self.model.histories
        if np.isnan(histories.time).all():
            return None
        last_tenth, end = np.nanquantile(histories.time, [0.9, 0.999])
        recent = histories.item[histories.time >= min(last_tenth, end - _QUIET_SECONDS)]
        dead = (self.model.popularity > 0) & ~self.items.mask_of(recent)
        return dead if dead.any() else None

    @cached_property
    def traits(self) -> NDArray[np.float32]:
        """Vectors whose cosines compare items: the model's, or else a sketch of their users."""
        if vectors := self.model.vectors:
            return vectors.items
        chance, histories = np.random.RandomState(0), self.model.histories
        cell = chance.randint(_TRAIT_WIDTH, size=histories.num_rows)[histories.row]
        sign = chance.choice(np.array([-1, 1], np.float32), histories.num_rows)[histories.row]
        traits = np.zeros((len(self.items.ids), _TRAIT_WIDTH), np.float32)
        np.add.at(traits, (histories.item, cell), sign)
        return traits

    def cosines(self, items: list[int]) -> NDArray[np.floating]:
        """``[items, every item]``."""
        cosines = (self.traits[items] / self._lengths[items, None]) @ self.traits.T
        cosines /= self._lengths
        return cosines.clip(-1, 1, out=cosines)

    @cached_property
    def _lengths(self) -> NDArray[np.floating]:
        return finite(np.sqrt(np.einsum("ij,ij->i", self.traits, self.traits))).clip(1e-12)

    @cached_property
    def customers(self) -> dict[str, int]:
        """The rows of the users who may come back, which guests cannot."""
        if (guests := self.model.guests) is None:
            return self.users.rows
        return {self.users.ids[row]: row for row in np.flatnonzero(~guests).tolist()}

    def unwanted(self, user: int) -> list[int]:
        rows = self.model.unwanted
        return [] if rows is None or user == NEW else rows.items_of(user).tolist()

    def is_cold(self, user: int) -> bool:
        """Whether the model can tell nothing of a user, so that their scores are arbitrary."""
        model = self.model
        if not self.personalizes or model.trained_users[user]:
            return False
        had = model.histories.items_of(user)
        return not (self.info.serves_baskets and model.trained_items[had].any())

    def trained_row(self, item: Any) -> int:
        """The row of one item, of which the model must have learnt something."""
        row = self.items.row(item)
        if not self.model.trained_items[row]:
            raise ServingError(
                f"The model learnt nothing about item {quoted(self.items.ids[row])}: none of its "
                f"pairs was used for training. Train with {option('split', 'none')} to learn from "
                f"every pair, or give the default model the items' features with {option('items')}."
            )
        return row

    def require_baskets(self, task: str) -> None:
        if not self.info.serves_baskets:
            raise ServingError(
                f"{self.title} does not score from a history alone, so it cannot {task}. Train a "
                "model that serves baskets, such as tvdiff or ease"
                + (": `tvdiff-pyg models` lists them." if spells_flags() else ".")
            )


@contextmanager
def explaining_memory_errors() -> Iterator[None]:
    try:
        yield
    except MemoryError:
        advice = "The run is intact. Free some memory, or use a machine that has more."
        raise TrainingError(f"Out of memory on cpu. {advice}") from None


def _data_filters(settings: DataSettings, dropped: Mapping[str, int]) -> list[DataFilter]:
    return [
        DataFilter(setting, int(value) if value == int(value) else value, rows)
        for setting, start in _FILTER_REASONS.items()
        for reason, rows in dropped.items()
        if reason.startswith(start) and rows and (value := getattr(settings, setting)) is not None
    ]
