"""A search among a few settings, for when each trial is too dear for a full grid."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache
from itertools import combinations, product
from typing import Any

Values = dict[str, Any]
Choices = Mapping[str, Sequence[Any]]


def climb(score: Callable[[Values], float], start: Values, choices: Choices, pairs: bool) -> Values:
    """Move one setting at a time to its best candidate, until none of them gains.

    With ``pairs``, two settings then step to neighbouring candidates together, which follows a
    ridge that neither can climb alone. A tie goes to the earlier candidate.
    """
    if all(len(candidates) == 1 for candidates in choices.values()):
        return start | {name: candidates[0] for name, candidates in choices.items()}
    remembered = cache(lambda items: score(dict(items)))

    def height(values: Values) -> float:
        return remembered(tuple(values.items()))

    best, visited = start, []
    while best not in visited:
        visited.append(best)
        for name, candidates in choices.items():
            best = max((best | {name: value} for value in candidates), key=height)
        if pairs and best in visited:
            best = max([best, *_diagonal_steps(best, choices)], key=height)
    return best


def _diagonal_steps(values: Values, choices: Choices) -> Iterator[Values]:
    def neighbours(name: str) -> list[Any]:
        place = choices[name].index(values[name])
        return [value for index, value in enumerate(choices[name]) if abs(index - place) == 1]

    for names in combinations(choices, 2):
        for moved in product(*map(neighbours, names)):
            yield values | dict(zip(names, moved, strict=True))
