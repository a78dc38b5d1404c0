"""A request for lists, as the command line, Python and the server all put it.

A rule is declared here once. Its keyword, its flag and its key in a body all follow from that, and
:class:`~tvdiff_pyg.serving.rules.CheckedRules` gives it its effect.
"""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal, NamedTuple, TypedDict, get_type_hints

from pydantic import Field

from tvdiff_pyg.errors import SettingsError

Id = str | int
IdOrIds = Id | Iterable[Id]
Pairs = Iterable[tuple[Id, Id]] | Mapping[Any, IdOrIds]
"""(user, item) pairs, a DataFrame of them, or each user's items."""
Policy = Literal["error", "skip", "popularity", "trend"]
Kind = Literal["recommend", "similar", "together"]

IdList = Annotated[list[Id], Field(fail_fast=True)]
_Value = str | int | float | bool
_Values = _Value | Annotated[list[_Value], Field(fail_fast=True)]


class Rule(NamedTuple):
    """How a rule is given outside Python."""

    help: str
    json: Any
    """Its type in a body. A flag with no ``form`` has the same."""
    form: str | None = None
    """What the flag takes, if it repeats. ``FILE`` is a file of ids, beside ``--RULE-item ID``."""
    parse: Callable[[list[str]], Any] = list


def _parse_where(texts: list[str]) -> dict[str, dict[str, list[str]]]:
    where: dict[str, dict[str, list[str]]] = {}
    usage = "--where takes COLUMN=VALUE, such as genre=Drama, or a range, such as 'price<=20'"
    for column, operator, value in _split(texts, r"(.*?)([<>!]=|[=<>])(.*)", usage):
        where.setdefault(column, {}).setdefault(operator, []).append(value)
    return where


def _parse_max_per(texts: list[str]) -> dict[str, int]:
    parts = _split(texts, r"(.*)=\s*(\d+)\s*", "--max-per takes COLUMN=N, such as brand=2")
    return {column: int(most) for column, most in parts}


def _parse_boost(texts: list[str]) -> dict[str, dict[str, float]]:
    boost: dict[str, dict[str, float]] = {}
    usage = "--boost takes COLUMN=VALUE:FACTOR, such as brand=Acme:1.5"
    pattern = r"(.*?)=(.*):\s*((?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?)\s*"
    for column, value, factor in _split(texts, pattern, usage):
        boost.setdefault(column, {})[value] = float(factor)
    return boost


def _split(texts: list[str], pattern: str, usage: str) -> Iterable[list[str]]:
    for text in texts:
        if not (match := re.fullmatch(pattern, text, re.DOTALL)):
            raise SettingsError(f"{usage}; got {text!r}.")
        yield [part.strip() for part in match.groups()]


class Rules(TypedDict, total=False):
    """The rules of any list."""

    allow: Annotated[IdOrIds | None, Rule("List only these items.", IdList, "FILE")]
    deny: Annotated[IdOrIds | None, Rule("Never list these items.", IdList, "FILE")]
    include_unavailable: Annotated[bool, Rule("Also list items that are out of stock.", bool)]
    where: Annotated[
        Mapping[str, Any] | None,
        Rule(
            "List only items with this value in the catalogue. Also <, <=, >, >= and !=.",
            dict[str, _Values | dict[str, _Values]],
            "COLUMN=VALUE",
            _parse_where,
        ),
    ]
    max_per: Annotated[
        Mapping[str, int] | None,
        Rule("The most items that may share a value.", dict[str, int], "COLUMN=N", _parse_max_per),
    ]
    boost: Annotated[
        Mapping[str, Mapping[Any, float]] | None,
        Rule(
            "Move items with this value up: their ranks are divided by the factor.",
            dict[str, dict[str, float]],
            "COLUMN=VALUE:FACTOR",
            _parse_boost,
        ),
    ]
    pin: Annotated[
        IdOrIds | None, Rule("Place first, unless a filter leaves it out.", IdList, "ID")
    ]
    diversity: Annotated[float, Rule("From 0 to 1: how far to keep like items apart.", float)]
    offset: Annotated[int, Rule("Skip this many places, for a later page.", int)]


class UserRules(Rules, total=False):
    """The rules of a list for a user or a cart."""

    include_seen: Annotated[bool, Rule("Also list what the user already has.", bool)]
    exclude_seen: Annotated[bool, Rule("Leave that out, even in a run trained for repeats.", bool)]


def declared(rules: type) -> dict[str, Rule]:
    hints = get_type_hints(rules, include_extras=True)
    return {name: hint.__metadata__[0] for name, hint in hints.items()}


@dataclass(frozen=True)
class Request:
    """Who is asking, with which items, for how many, and under which rules."""

    kind: Kind = "recommend"
    users: IdOrIds | None = None
    items: IdOrIds | None = None
    """A cart, with the latest last, or else the item that the list is for."""
    weights: Iterable[float] | None = None
    every: bool = False
    """A list for every user, or for every item."""
    k: int = 10
    rules: Mapping[str, Any] = field(default_factory=dict)
    unknown: Policy = "error"
    allow_pairs: Pairs | None = None
    deny_pairs: Pairs | None = None
