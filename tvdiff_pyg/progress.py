"""How far a long task has come. The work reports it, and never learns who listens."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from datetime import timedelta
from time import monotonic
from typing import NamedTuple, TypeVar

_Item = TypeVar("_Item")

REPORT_SECONDS = 1.0


class Headway(NamedTuple):
    """Where a task stands. Only a read of unknown length has no ``total``, and it counts rows."""

    task: str
    done: int
    total: int | None
    seconds: float
    """Since the task began."""

    @property
    def share(self) -> float:
        return self.done / self.total if self.total else 0

    @property
    def is_finished(self) -> bool:
        return self.done == self.total

    @property
    def words(self) -> str:
        if not self.total:
            return f"{self.done:,} rows so far"
        left = round(self.seconds * (self.total - self.done) / max(self.done, 1))
        return f"{int(100 * self.share)}% done, {timedelta(seconds=left)} left"


Listener = Callable[[Headway], None]
_LISTENERS: ContextVar[tuple[Listener, ...]] = ContextVar("listeners", default=())


class Task:
    """Reports at most once a second, so one that ends sooner than that is never heard of."""

    def __init__(self, name: str, total: int | None = None) -> None:
        self._name, self._total = name, total
        self._began = self._reported = monotonic()

    def reach(self, done: int) -> None:
        if monotonic() - self._reported >= REPORT_SECONDS:
            self._report(done, self._total)

    def finish(self) -> None:
        if self._reported > self._began:
            self._report(self._total or 1, self._total or 1)

    def _report(self, done: int, total: int | None) -> None:
        self._reported = monotonic()
        for listener in _LISTENERS.get():
            listener(Headway(self._name, done, total, self._reported - self._began))


def tracked(items: Iterable[_Item], total: int, name: str) -> Iterator[_Item]:
    """The items, as a :class:`Task` in which each is one step. With no name, nobody is told."""
    if not name:
        yield from items
        return
    task = Task(name, total)
    for done, item in enumerate(items):
        if done:
            task.reach(done)
        yield item
    task.finish()


def listening(listener: Listener) -> AbstractContextManager[None]:
    """Join those who hear of this thread's tasks. A listener may raise, to end the work."""
    return _heard_by((*_LISTENERS.get(), listener))


def unheard() -> AbstractContextManager[None]:
    """Keep this thread's tasks from those who listen now."""
    return _heard_by(())


@contextmanager
def _heard_by(listeners: tuple[Listener, ...]) -> Iterator[None]:
    token = _LISTENERS.set(listeners)
    try:
        yield
    finally:
        _LISTENERS.reset(token)
