"""A database's address, and keeping its password out of all that is stored or shown.

An address is exchanged for one with no secret as it enters the program. Only the connection looks
the real one up again, so no message or setting has to take care.
"""

import os
import re
from pathlib import Path
from urllib.parse import quote, unquote

from tvdiff_pyg.errors import DataError

HIDDEN = "***"
_ANY_URI = re.compile(r"\s*(?!sqlite:)([a-z][\w+:.-]+)://", re.IGNORECASE)
_URI = re.compile(
    r"""postgres(?:ql)?(?:\+\w+)?://
    (?: (?P<user>[^:@/?]*) (?: :(?![^@]*\?\w+=) (?P<password>[^@/]*) )? @ )?
    (?P<place> (?: \[[^]]*] | :\d+(?![^,/?]) | [^:@/?=[] )* (?: /[^?@=]* )? )
    (?: \?(?P<parameters>.*) )?""",
    re.VERBOSE | re.DOTALL,
)
_KEYWORDS = re.compile(r"(?:^|\s)(?:host|hostaddr|dbname|service|(?:ssl)?password)\s*=")
_KEYWORD = re.compile(r"(\w+)\s*=\s*(?:'((?:\\.|[^'\\])*)'|((?:\\.|[^\s\\])*))", re.DOTALL)
_PUBLIC = ("user", "host", "hostaddr", "port", "dbname", "service", "options", "sslmode")

_real_addresses: dict[str, str] = {}


def without_password(name: str) -> str:
    """A server's address with its secrets left out. Any other name is returned as it is."""
    if name in _real_addresses or not is_server(name):
        return name
    if uri := _URI.fullmatch(name.strip()):
        user, password, place, query = uri.groups()
        pairs = [part.partition("=")[::2] for part in (query or "").split("&") if part]
        real = "postgresql://" + name.strip().partition("://")[2]
    elif scheme := _ANY_URI.match(name):
        raise DataError(
            f"Cannot read the address {scheme[1]}://… Give a file, or a database as in "
            "postgresql://user:password@host:5432/name. In a password, write @ as %40, / as %2F "
            "and ? as %3F."
        )
    else:
        user, password, place, real = None, None, "", name
        pairs = [(key, quote(a or b, "/=")) for key, a, b in _KEYWORD.findall(name)]
    public = [
        f"{key}={value}"
        for key, value in pairs
        if unquote(key) in _PUBLIC and not re.search("=|://|%3A//", value)
    ]
    # The mark keeps an address that never had a secret from being taken for this one.
    if password is not None or len(public) < len(pairs):
        user = f"{user or ''}:{HIDDEN}"
    shown = (
        f"postgresql://{user + '@' if user else ''}{place}{'?' * bool(public)}{'&'.join(public)}"
    )
    _real_addresses[shown] = real.replace(f":{HIDDEN}@", "@")
    return shown


def with_password(name: str) -> str:
    """The address as it was given to this process."""
    return _real_addresses.get(without_password(name), name)


def is_server(name: str) -> bool:
    """Whether this is a URI, or libpq's ``host=… dbname=…``, which a file may also be called."""
    return bool(_ANY_URI.match(name) or (_KEYWORDS.search(name) and not _is_path(name)))


def sqlite_path(name: str) -> Path:
    """As in SQLAlchemy, ``sqlite:///shop.db`` is relative and ``sqlite:////srv/shop.db`` is not."""
    return Path(re.sub(r"^sqlite:(///?)?", "", name)).expanduser()


def is_database(name: str) -> bool:
    """Whether this names a server or a SQLite file. A pipe is never opened."""
    if is_server(name) or name.startswith("sqlite:"):
        return True
    if not (os.path.isfile(path := sqlite_path(name)) and os.access(path, os.R_OK)):  # noqa: PTH113
        return False
    with path.open("rb") as file:
        return file.read(16) == b"SQLite format 3\0"


def _is_path(name: str) -> bool:
    return os.path.lexists(name) or os.path.lexists(name.partition("/")[0])
