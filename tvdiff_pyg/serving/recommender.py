"""The one class that most Python code needs."""

import sys
from collections.abc import Callable, Iterable
from copy import copy, deepcopy
from dataclasses import fields
from itertools import chain, islice
from operator import attrgetter
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Self, SupportsIndex

from tvdiff_pyg.errors import ServingError
from tvdiff_pyg.runs import Event, RunFolder
from tvdiff_pyg.runs.copying import copy_run
from tvdiff_pyg.serving.answering import Answering
from tvdiff_pyg.serving.export import export_vectors
from tvdiff_pyg.serving.output import Output, require_no_source
from tvdiff_pyg.serving.records import Recommendation, warn
from tvdiff_pyg.serving.rules import whole_number
from tvdiff_pyg.serving.served import ServedRun
from tvdiff_pyg.serving.vocabulary import as_list, as_text
from tvdiff_pyg.settings import resolve_config
from tvdiff_pyg.text import counted


class Recommender(Answering):
    """Trains a model and serves it, in your own ids::

        model = Recommender("tvdiff", hidden=64).fit("orders.csv")
        for row in model.recommend("17850", k=5):
            print(row.item, row.score)

    An id may be given as text or as a number, and is returned as the data spells it. Several
    threads may ask one recommender at once.

    Args:
        model: A name from ``tvdiff-pyg models``.
        settings: ``preset``, and any data, training or model setting. A bad one is refused here.
    """

    def __init__(self, model: str = "tvdiff", **settings: Any) -> None:
        self._settings = {"model": model, **settings}
        self._title = resolve_config("", self._settings).title
        self._opened: ServedRun | None = None
        self._temporary: TemporaryDirectory[str] | None = None

    def fit(
        self,
        data: Any,
        *,
        out: str | Path | None = None,
        on_event: Callable[[Event], None] | None = None,
    ) -> Self:
        """Train afresh.

        Args:
            data: A benchmark's name, a path, a DataFrame, a SciPy matrix or ``HeteroData``.
            out: The run folder. By default a temporary one, which :meth:`save` can copy.
            on_event: Called with each note and each epoch's figures.
        """
        from tvdiff_pyg.training import train  # Serving alone never loads the trainer.

        return self._serve_new_run(lambda path: train(data, self._settings, path, on_event), out)

    def update(
        self,
        data: Any = None,
        *,
        out: str | Path | None = None,
        epochs: int | None = None,
        on_event: Callable[[Event], None] | None = None,
        **reading: Any,
    ) -> Self:
        """Also learn newer rows, as a new run, and answer from that. The old folder is unchanged.

        Other threads may go on asking meanwhile. Afterwards :meth:`evaluate` tells how well the old
        model predicted the new rows.

        Args:
            data: The rows, in any form that :meth:`fit` takes. Those seen before change nothing.
            out: The new run's folder. By default a temporary one, which :meth:`save` can copy.
            epochs: How long to train on from the old weights. By default a share of the first run.
            on_event: Called with each note and each epoch's figures.
            reading: ``items``, a newer catalogue, and whatever is to be read in another way now.
        """
        from tvdiff_pyg.training import update

        run, settings = self._run.folder.path, reading | {"epochs": epochs}
        settings["device"] = self._run.model.device
        return self._serve_new_run(lambda path: update(run, data, path, settings, on_event), out)

    def forget(
        self,
        users: Any,
        *,
        out: str | Path | None = None,
        on_event: Callable[[Event], None] | None = None,
    ) -> Self:
        """Answer from a new run without these users. The old folder is unchanged, so delete it.

        Args:
            users: One id, or several.
            out: The new run's folder. By default a temporary one, which :meth:`save` can copy.
            on_event: Called with each note.
        """
        from tvdiff_pyg.training import forget

        run, ids, device = (
            self._run.folder.path,
            [*map(as_text, as_list(users))],
            self._run.model.device,
        )
        return self._serve_new_run(lambda path: forget(run, ids, path, device, on_event), out)

    @classmethod
    def load(
        cls,
        run: str | Path,
        *,
        device: str = "auto",
        titles: str | Path | None = None,
        title_col: str | None = None,
        titles_id_col: str | None = None,
        encoding: str = "utf-8",
    ) -> Self:
        """Open a run folder. The data that it was trained on is not needed.

        Args:
            run: The folder. An unfinished run serves its best weights so far.
            device: ``auto``, ``cpu``, ``cuda`` or ``cuda:N``, wherever the run was trained.
            titles: A file of item ids and titles, to use before the run's own.
            title_col: Its column of titles, if the name is unusual.
            titles_id_col: Its column of ids.
            encoding: Its encoding.
        """
        served = ServedRun(Path(run).expanduser(), device)
        columns = {"title_col": title_col, "titles_id_col": titles_id_col}
        served.use_titles(titles, encoding=encoding, **columns)
        recommender = cls(**served.config.flat() | {"device": device})
        recommender._opened = served
        return recommender

    def save(self, path: str | Path) -> None:
        """Copy the run to a new folder, which :meth:`load` and every command can open."""
        copy_run(self._run.folder, Path(path).expanduser())

    def evaluate(
        self,
        k: int | Iterable[int] = (),
        *,
        lists: str | Path | None = None,
        trec: str | Path | None = None,
    ) -> dict[str, Any]:
        """What ``evaluate --json`` prints: ``test`` and ``popularity`` at 10, 20 and each ``k``."""
        from tvdiff_pyg.storage.judging import evaluate_run

        cutoffs = [whole_number(one) for one in (k if isinstance(k, Iterable) else [k])]
        result = evaluate_run(
            self._run.folder.path, cutoffs, self._run.model.device, lists, trec, warn
        )
        return result.model_dump(mode="json")

    def export(self, folder: str | Path) -> dict[str, Any]:
        """Write user and item vectors with their ids, and return what ``vectors.json`` says."""
        return export_vectors(self._run, Path(folder).expanduser())

    def write(
        self, records: Iterable[Any], output: str | Path, *, table: str | None = None
    ) -> None:
        """Write records, such as those of ``stream``, to a file or to a database's table."""
        require_no_source(table, self._run.config.data)
        target, records = Output.choose(output, None, True, table), iter(records)
        first = list(islice(records, 1))
        columns = [field.name for field in fields(first[0] if first else Recommendation)]
        target.write(map(attrgetter(*columns), chain(first, records)), columns, sys.stdout)

    def report(self, out: str | Path = "report.html") -> None:
        """Write one HTML page about the run, in plain words and pictures."""
        from tvdiff_pyg.report import write_report

        write_report(self._run, Path(out))

    @property
    def users(self) -> list[str]:
        """Every user's id."""
        return list(self._run.users.ids)

    @property
    def items(self) -> list[str]:
        """Every item's id."""
        return list(self._run.items.ids)

    @property
    def titles(self) -> dict[str, str]:
        """The titles that are known, by item id."""
        pairs = zip(self._run.items.ids, self._run.titles, strict=True)
        return {item: title for item, title in pairs if title}

    @property
    def dropped(self) -> dict[str, int]:
        """How many rows of the data were left out, by reason."""
        return self._run.folder.manifest().data.dropped

    def __repr__(self) -> str:
        if self._opened is None:
            return f"<Recommender {self._title}, untrained>"
        users, items = len(self._run.users.ids), len(self._run.items.ids)
        return f"<Recommender {self._title}, {counted(users, 'user')}, {counted(items, 'item')}>"

    def __copy__(self) -> Self:
        twin = object.__new__(type(self))
        vars(twin).update(vars(self))
        return twin

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        # No call changes a trained run, so copies share it. A temporary folder outlives them all.
        twin = memo[id(self)] = copy(self)
        shared = {"_opened": self._opened, "_temporary": self._temporary}
        vars(twin).update(deepcopy(vars(self) | dict.fromkeys(shared), memo) | shared)
        return twin

    def __reduce_ex__(self, protocol: SupportsIndex) -> str | tuple[Any, ...]:
        if self._opened is not None:
            raise ServingError(
                "A trained Recommender cannot be pickled. Write it with save(path), and open it "
                "with Recommender.load(path), in this process or another."
            )
        return super().__reduce_ex__(protocol)

    def _serve_new_run(self, write: Callable[[Path], RunFolder], out: str | Path | None) -> Self:
        temporary = None
        if out is None:
            temporary = TemporaryDirectory(prefix="tvdiff-")
            out = Path(temporary.name, "run")
        folder = write(Path(out).expanduser())
        self._opened = ServedRun(folder.path, folder.manifest().config.training.device)
        self._temporary = temporary
        return self

    @property
    def _run(self) -> ServedRun:
        if self._opened is None:
            raise ServingError("Nothing is trained yet. Call fit(data), or Recommender.load(run).")
        return self._opened
