"""The bodies of requests and of answers."""

from typing import Annotated, Self

from pydantic import BaseModel, ConfigDict, Field, PositiveInt, model_validator

from tvdiff_pyg.server.limits import LIST_LENGTH
from tvdiff_pyg.serving.baskets import MOST_WEIGHT
from tvdiff_pyg.serving.queries import Policy
from tvdiff_pyg.serving.records import Source

Id = str | int
Ids = Annotated[list[Id], Field(fail_fast=True)]
Weight = Annotated[float, Field(gt=0, le=MOST_WEIGHT, allow_inf_nan=False)]


class _Body(BaseModel):
    # A misspelt filter must not pass for no filter.
    model_config = ConfigDict(extra="forbid", strict=True, use_attribute_docstrings=True)


class ListBody(_Body):
    k: int = Field(default=10, ge=1, le=LIST_LENGTH)
    """The length of the list."""
    allow: Ids | None = None
    """List only these items."""
    deny: Ids | None = None
    """Never list these items."""
    where: dict[str, Id | Ids] | None = None
    """Columns of the catalogue, each with the value or the values that an item may have."""
    max_per: dict[str, PositiveInt] | None = None
    """Columns of the catalogue, each with the most items that may share a value."""


class RecommendBody(ListBody):
    """A known user, a new user's basket, or a known user with their newest items."""

    user: Id | None = None
    items: list[Id] | None = Field(default=None, max_length=LIST_LENGTH, fail_fast=True)
    """A basket, or what the user has had since the run was trained. The latest comes last."""
    weights: list[Weight] | None = Field(default=None, max_length=LIST_LENGTH, fail_fast=True)
    """How much each of the items counts, in a run trained with weights."""
    include_seen: bool = False
    """Also list what the user already has."""
    exclude_seen: bool = False
    """Leave out what the user already has, even in a run trained with repeats."""
    unknown: Policy | None = None
    """What an unknown user gets. By default, what the server was started with."""

    @model_validator(mode="after")
    def _names_someone(self) -> Self:
        if self.user is None and self.items is None:
            raise ValueError("give user, items, or both")
        if self.weights is not None and len(self.weights) != len(self.items or ()):
            raise ValueError("give one of weights for each of items")
        return self


class SimilarBody(ListBody):
    """An item to compare the others with."""

    item: Id


class ScoreBody(_Body):
    """Items to put in order for a user."""

    user: Id
    items: list[Id] = Field(min_length=1, max_length=LIST_LENGTH, fail_fast=True)
    unknown: Policy | None = None
    """What an unknown user gets. By default, what the server was started with."""


Body = RecommendBody | SimilarBody | ScoreBody


class Place(BaseModel):
    """One item of a list. A title that is not known is empty."""

    item: str
    rank: int
    score: float
    title: str


class Answer(BaseModel):
    """A list, best first."""

    model_config = ConfigDict(use_attribute_docstrings=True)

    items: list[Place]
    source: Source | None
    """What scored the list. It is null for a request that was skipped."""
    run: str
    """The folder of the run that answered."""
    notes: list[str]
    """Where the answer is not quite what was asked for, such as an item that was ignored."""


class Health(BaseModel):
    """The server can answer, from this run."""

    status: str
    run: str


class Problem(BaseModel):
    """Why a request was not answered."""

    detail: str
