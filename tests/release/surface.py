"""The recorded public surface, and what it means for the code to keep it.

A surface maps each public name to its traits. It is recorded under ``recorded/``, in lines of the
form ``name: trait | trait``, with a folder for each release and ``added/`` for what came since.
"""

import ast
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

RECORDED = Path(__file__).with_name("recorded")
UNRELEASED = "added"


class Parameter(NamedTuple):
    position: int | None
    by_keyword: bool
    default: str | None


def read(part, root=RECORDED):
    """One part of the surface, as all the releases and the additions record it together."""
    surface = defaultdict(list)
    for file in sorted(root.glob(f"*/{part}.txt")):
        for line in file.read_text("utf-8").splitlines():
            name, _, traits = line.partition(": ")
            surface[name] += traits.split(" | ") if traits else []
    return dict(surface)


def record(part, current, root=RECORDED):
    """Append the additions to the unreleased list, and return them. No line is ever changed."""
    lines = additions(read(part, root), current)
    if lines:
        (root / UNRELEASED).mkdir(parents=True, exist_ok=True)
        with (root / UNRELEASED / f"{part}.txt").open("a", encoding="utf-8") as file:
            file.writelines(f"{line}\n" for line in lines)
    return lines


def breaks(recorded, current):
    """Each way in which a program written against ``recorded`` could now fail."""
    found = []
    for name, traits in recorded.items():
        if name not in current:
            owner = name.rpartition(".")[0]
            if owner in current or owner not in recorded:
                found.append(f"{name} is gone")
            continue
        now = current[name]
        if lost := [trait for trait in traits if not _is_kept(trait, now)]:
            gained = [trait for trait in now if trait not in traits]
            found.append(f"{name} lost {lost}" + (f" and gained {gained}" if gained else ""))
        found += [f"{name} now {t}" for t in now if t.startswith("needs ") and t not in traits]
    return found


def additions(recorded, current):
    """A line for each name that has something unrecorded."""
    lines = []
    for name, traits in current.items():
        new = [trait for trait in traits if trait not in recorded.get(name, ())]
        if (new or name not in recorded) and not _is_inherited(name, current):
            lines.append(f"{name}: {' | '.join(new)}" if new else name)
    return lines


def _is_inherited(name, surface):
    """Whether a public base class already says the same of this member."""
    owner, _, member = name.rpartition(".")
    bases = (t.removeprefix("is a ") for t in surface.get(owner, ()) if t.startswith("is a "))
    return any(surface.get(f"{base}.{member}") == surface[name] for base in bases)


def _is_kept(trait, now):
    if trait.startswith("("):
        return any(other.startswith("(") and _takes_every_call(other, trait) for other in now)
    if trait.startswith("'") and ("text" in now or "str" in now):
        return True  # Any text is taken, and so this choice is.
    # A requirement may be dropped, and a JSON key that was null may gain a value.
    return trait.startswith("needs ") or any(trait in (t, t.partition(" as ")[0]) for t in now)


def _takes_every_call(new_signature, old_signature):
    new, old = _parameters(new_signature), _parameters(old_signature)
    return all(
        name in new
        and before.position in (None, new[name].position)
        and before.by_keyword <= new[name].by_keyword
        and before.default in (None, new[name].default)
        for name, before in old.items()
    ) and all(new[name].default is not None for name in new.keys() - old.keys())


def _parameters(signature):
    arguments = ast.parse(f"def function{signature}: pass").body[0].args
    positional = [*arguments.posonlyargs, *arguments.args]
    required = [None] * (len(positional) - len(arguments.defaults))
    defaults = [*required, *arguments.defaults, *arguments.kw_defaults]
    parameters = {
        argument.arg: Parameter(
            position if argument in positional else None,
            argument not in arguments.posonlyargs,
            default and ast.unparse(default),
        )
        for position, (argument, default) in enumerate(
            zip([*positional, *arguments.kwonlyargs], defaults, strict=True)
        )
    }
    if arguments.vararg:
        parameters["*"] = Parameter(len(positional), False, "()")
    if arguments.kwarg:
        parameters["**"] = Parameter(None, True, "{}")
    return parameters
