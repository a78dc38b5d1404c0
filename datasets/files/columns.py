"""Which column holds what."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from tvdiff_pyg.datasets.files.advice import list_layouts
from tvdiff_pyg.datasets.files.table import Table
from tvdiff_pyg.errors import DataError
from tvdiff_pyg.options import option
from tvdiff_pyg.text import clean, counted, listed, quoted

_USERS = (
    "user|customer|cust|client|member|visitor|buyer|shopper|reviewer|reader|listener|viewer|"
    "subscriber|player|student|person"
)
_ITEMS = (
    "item|product|prod|movie|film|book|song|track|artist|album|article|stock|game|video|anime|"
    "business|venue|poi|course|recipe|content|news|post|app|sku"
)
_EVENTS = "invoice|order|purchase|transaction|event|review|sale|visit"
_ID = "(id|code|no|nr|num|number|key|idx|index|uuid|sku)"


@dataclass(frozen=True)
class Role:
    """A job that a column can have."""

    noun: str
    setting: str
    names: str = ""
    """Patterns of its usual names, the most telling first, with spaces between them."""
    position: int = 2
    """Where it stands in a file with no header, as in MovieLens."""

    @property
    def flag(self) -> str:
        return option(self.setting)


Keys = dict[Role, str | None]
"""Roles, each with the column that the user named for it."""

_USER_NAMES = (
    f"({_USERS}){_ID}|id({_USERS})|uid ({_USERS})s? "
    f"({_USERS})(name|email)|(account|household|profile){_ID}? session{_ID}?|email"
)
_ITEM_IDS = f"({_ITEMS}){_ID}|id({_ITEMS})|iid items?|products?|sku|asin|isbn"
_ITEM_WORDS = f"({_ITEMS})s?|parentasin|(location|place){_ID}"
_CLICKS, _COUNTS = "click(ed|s)?|liked?|purchased|bought|watched", "count|plays|playcount|views"
_RATING_NAMES = (
    f"({_ITEMS}|user|star)?ratings?|stars|overall score|label|{_CLICKS} "
    f"quantity|qty|weight|{_COUNTS}"
)
_TIME_NAMES = (
    f"timestamp|datetime|unix(review)?time|ts time|date ({_EVENTS})(timestamp|datetime) "
    f"({_EVENTS})(date|time)|(ordered|purchased|rated)(at|on) .*(timestamp|datetime)|created(at|on)"
)
_EVENT_NAMES = "(event|action|behaviou?r|interaction)(type|name|kind) event|action|behaviou?r type"
_QUANTITY_NAMES = (
    f"quantity|qty|units ({_ITEMS}|order|line)(quantity|qty)|(quantity|qty)(ordered|sold)"
)
_ORDER_NAMES = (
    f"(order|invoice|basket|receipt)id (invoice|basket|receipt){_ID}?|transaction{_ID} order{_ID} "
    f"session{_ID}|usersession"
)

USER = Role("users", "user_col", _USER_NAMES, position=0)
GUEST = Role("guests", "user_col", "(user)?pseudoid|anonymousid")
ITEM = Role("items", "item_col", f"{_ITEM_IDS} {_ITEM_WORDS} ({_ITEMS})(name|title)|title", 1)
ORDER = Role("orders", "order_col", _ORDER_NAMES, position=0)
TIME = Role("times", "time_col", _TIME_NAMES, position=3)
CLOCK = Role("times of day", "time_col")
RATING = Role("ratings", "rating_col", _RATING_NAMES)
LABEL = Role("labels", "rating_col", "label")
CLICK = Role("clicks", "rating_col", f"(is)?({_CLICKS})|{_COUNTS}")
QUANTITY = Role("quantities", "rating_col", _QUANTITY_NAMES)
WEIGHT = Role("weights", "weight_col")
EVENT = Role("events", "event_col", _EVENT_NAMES)
TITLE = Role("titles", "title_col", f"({_ITEMS})?title ({_ITEMS})?name ({_ITEMS})?description", 1)
LOG_TITLE = replace(TITLE, names=f"({_ITEMS})?title|({_ITEMS}|lineitem)name ({_ITEMS})?description")
TITLED_ITEM = Role("item ids", "titles_id_col", f"{_ITEM_IDS} id {_ITEM_WORDS}", position=0)
CATALOGUE_ITEM = replace(TITLED_ITEM, setting="items_id_col")
CATALOGUE_HEADING = replace(CATALOGUE_ITEM, names=f"{_ITEM_IDS.replace(' ', '|')}|id {_ITEM_WORDS}")
"""A first row with one of the former names in it is the header."""

_DATE = re.compile(r"(\d{4}|\d\d?)([-/.])(\d\d?|[A-Za-z]{3})\2(\d{4}|\d\d?)([ T].*)?")
_CLOCK = re.compile(r"\d\d?:\d\d.*")
WIDEST_WITHOUT_HEADER = 4
_MAY_SHARE = ({RATING, WEIGHT}, {RATING, EVENT}, {ORDER, USER}, {ORDER, ITEM})


def matches(names: Sequence[str], role: Role, given: str | None = None) -> list[int]:
    """The positions of the names that best fit the given name, or else the role."""
    if given is None:
        plain_names = [simplified(name) for name in names]
        tiers = (
            [at for at, name in enumerate(plain_names) if re.fullmatch(pattern, name)]
            for pattern in role.names.split()
        )
    else:
        tiers = (
            [at for at, name in enumerate(names) if form(name) == form(given) != ""]
            for form in (clean, simplified)
        )
    return next(filter(None, tiers), [])


def is_surely_named(name: str, role: Role) -> bool:
    """Whether no id would be spelled so: true of ``book_id``, but not of ``book``."""
    return bool(re.fullmatch(f"{role.names.split()[0]}|user|item", simplified(name)))


def candidates(table: Table, role: Role, given: str | None) -> list[int]:
    """The columns that could have a role. A column that was asked for must exist."""
    found = matches(table.columns, role, given)
    if given is None:
        if table.has_header:
            return found
        if role in (TITLE, TITLED_ITEM, CATALOGUE_ITEM):
            return [role.position]
        return _usual_position(table, role) if len(table.columns) <= WIDEST_WITHOUT_HEADER else []
    if found:
        return found
    if given.isdecimal() and 1 <= int(given) <= len(table.columns):
        return [int(given) - 1]
    raise DataError(
        f"{table.name} has no column {quoted(given)}. {_found(table)} Give {role.flag} a name, "
        "or a number from 1."
    )


def _usual_position(table: Table, role: Role) -> list[int]:
    """With no header, dates and clocks are known by their look, and the rest by their order."""
    dates, clocks = (
        [at for at, cell in enumerate(table.first_row) if form.fullmatch(cell)]
        for form in (_DATE, _CLOCK)
    )
    others = [at for at in range(len(table.columns)) if at not in dates + clocks]
    if not dates or len(others) < 2:
        dates, clocks, others = [], [], list(range(len(table.columns)))
    if role is CLOCK or (role is TIME and dates):
        return (clocks if role is CLOCK else dates)[:1]
    return others[role.position : role.position + 1]


def choose(table: Table, wanted: Keys) -> dict[Role, int]:
    """One column for each role, or an error that names the flags that would settle it."""
    options = {role: candidates(table, role, given) for role, given in wanted.items()}
    taken = {found[0] for found in options.values() if len(found) == 1}
    if len(table.columns) == len(wanted) == 2 and len(taken) == 1:
        options = {role: found or [*{0, 1} - taken] for role, found in options.items()}

    if unknown := [role for role, found in options.items() if not found]:
        raise DataError(
            f"Cannot tell which column of {table.name} holds the "
            f"{' and which the '.join(role.noun for role in unknown)}. {_found(table)} Say which "
            f"with {' and '.join(role.flag for role in unknown)}, by name or by number from 1."
            f"{_other_layouts(table) if ITEM in unknown else ''}"
        )
    roles: dict[int, Role] = {}
    for role, found in options.items():
        if len(found) > 1:
            raise DataError(
                f"Several columns of {table.name} could hold the {role.noun}: "
                f"{', '.join(f'{label(table, at)} (number {at + 1})' for at in found[:30])}. "
                f"Say which with {role.flag}."
            )
        name = table.columns[found[0]] if table.has_header else ""
        if role in (USER, ITEM, TITLED_ITEM, CATALOGUE_ITEM) and name in table.unfit_for_ids:
            raise DataError(f"Column {quoted(name)} of {table.name} {table.unfit_for_ids[name]}.")
        other = roles.setdefault(found[0], role)
        if other is not role and role is not TITLE and {role, other} not in _MAY_SHARE:
            raise DataError(
                f"In {table.name}, {label(table, found[0])} cannot hold both the {other.noun} "
                f"and the {role.noun}. {_found(table)} Set {other.flag} and {role.flag}."
            )
    return {role: found[0] for role, found in options.items()}


def label(table: Table, position: int) -> str:
    """A column as messages name it."""
    if table.layout != "table":
        return ("the users", "the items", "the cells")[position]
    return f"column {quoted(table.columns[position]) if table.has_header else position + 1}"


def _found(table: Table) -> str:
    if table.has_header:
        return f"Its columns are {listed(table.columns)}."
    return f"It has {counted(len(table.columns), 'column')} and no header."


def _other_layouts(table: Table) -> str:
    if table.has_header:
        return f" If each column is an item, use {option('layout', 'wide')}."
    return f" {list_layouts()}" if table.sep else ""


def simplified(name: str) -> str:
    """A name without its case, its punctuation, or a RecBole type such as ``:token``."""
    return re.sub(r":(token|float)(_seq)?$|[\W_]", "", clean(name).casefold())
