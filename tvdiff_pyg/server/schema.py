"""The bodies of requests and of answers."""

from typing import Annotated, Any, NotRequired, Self

from pydantic import BaseModel, ConfigDict, Field, create_model, model_validator
from typing_extensions import TypedDict  # Pydantic refuses typing's before Python 3.12.

from tvdiff_pyg.server.limits import LIST_LENGTH, OFFSET
from tvdiff_pyg.serving.carts import MOST_WEIGHT
from tvdiff_pyg.serving.records import Source
from tvdiff_pyg.serving.request import Id, Policy, Request, Rules, UserRules, declared

Length = Annotated[int, Field(ge=1, le=LIST_LENGTH)]
ShortList = Annotated[list[Id], Field(max_length=LIST_LENGTH, fail_fast=True)]
Weight = Annotated[float, Field(gt=0, le=MOST_WEIGHT, allow_inf_nan=False)]
Weights = Annotated[list[Weight], Field(max_length=LIST_LENGTH, fail_fast=True)]


class _Body(BaseModel):
    # A misspelt filter must not pass for no filter.
    model_config = ConfigDict(extra="forbid", strict=True, use_attribute_docstrings=True)

    k: Length = 10
    """The length of the list."""

    @property
    def rules(self) -> dict[str, Any]:
        given = self.model_fields_set & UserRules.__annotations__.keys()
        return {name: value for name in given if (value := getattr(self, name)) is not None}

    @model_validator(mode="after")
    def _stays_near_the_top(self) -> Self:
        if (getattr(self, "offset", None) or 0) > OFFSET:
            raise ValueError(f"offset may be at most {OFFSET:,}")
        return self


def _body_with(rules: type) -> Any:
    keys: dict[str, Any] = {
        name: (rule.json | None, Field(None, description=rule.help))
        for name, rule in declared(rules).items()
    }
    return create_model(rules.__name__, __base__=_Body, **keys)


class RecommendBody(_body_with(UserRules)):  # type: ignore[misc]
    """A user, a cart, or both."""

    user: Id | None = None
    items: ShortList | None = None
    """A cart, or what the user has had since the run was trained. The latest comes last."""
    weights: Weights | None = None
    """How much each of the items counts, in a run trained with weights."""
    unknown: Policy | None = None
    """What an unknown user gets. By default, what the server was started with."""

    @model_validator(mode="after")
    def _names_someone(self) -> Self:
        if self.user is None and self.items is None:
            raise ValueError("give user, items, or both")
        if self.weights is not None and len(self.weights) != len(self.items or ()):
            raise ValueError("give one of weights for each of items")
        return self

    def request(self, unknown: Policy) -> Request:
        cart = self.items if self.user is None else self.items or None
        how = {"k": self.k, "rules": self.rules, "unknown": self.unknown or unknown}
        return Request(users=self.user, items=cart, weights=self.weights, **how)


class SimilarBody(_body_with(Rules)):  # type: ignore[misc]
    """An item to compare the others with."""

    item: Id

    def request(self, unknown: Policy) -> Request:
        return Request("similar", items=self.item, k=self.k, rules=self.rules)


class TogetherBody(SimilarBody):
    """An item whose companions are wanted."""

    def request(self, unknown: Policy) -> Request:
        return Request("together", items=self.item, k=self.k, rules=self.rules)


class ScoreBody(_body_with(Rules)):  # type: ignore[misc]
    """Items to put in order for a user, a cart, both, or a visitor of whom nothing is known."""

    items: ShortList = Field(min_length=1)
    k: Length = LIST_LENGTH
    user: Id | None = None
    cart: ShortList | None = None
    weights: Weights | None = None
    """How much each item of the cart counts, in a run trained with weights."""
    unknown: Policy | None = None
    """What an unknown user gets. By default the server's policy, or trend in place of error."""

    def request(self, unknown: Policy) -> Request:
        policy = self.unknown or ("trend" if unknown == "error" else unknown)
        how = {"k": self.k, "rules": self.rules, "unknown": policy}
        return Request(users=self.user, items=self.cart or None, weights=self.weights, **how)


Body = RecommendBody | SimilarBody | TogetherBody | ScoreBody


class Place(TypedDict):
    """One item of a list. An unknown title is empty. Only ``together`` gives the shared orders."""

    item: str
    rank: int
    score: float
    title: str
    orders: NotRequired[int]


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
