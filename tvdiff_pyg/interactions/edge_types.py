"""Which of a graph's edges are its interactions."""

from typing import TYPE_CHECKING

from tvdiff_pyg.errors import DataError

if TYPE_CHECKING:
    from torch_geometric.data import HeteroData

EdgeType = tuple[str, str, str]

RATES = ("user", "rates", "item")
HAS_TOKEN = ("item", "has", "token")


def interaction_type(data: "HeteroData", named: str | None = None) -> EdgeType:
    """The type that is named, as ``relation`` or ``source__relation__target``, or the clear one."""
    present: list[EdgeType] = [kind for kind in data.edge_types if "edge_index" in data[kind]]
    if named:
        found = [kind for kind in present if named in (kind[1], "__".join(kind))]
    else:
        found = [
            (source, relation, target)
            for source, relation, target in present
            if source != target and not relation.startswith("rev_") and target != HAS_TOKEN[2]
        ]
        found = [kind for kind in found if kind == RATES] or found
        found = [kind for kind in found if kind[0] == "user"] or found
        found = [kind for kind in found if "edge_label_index" in data[kind]] or found
    if len(found) != 1:
        fits = f"edge_type={named!r} fits {len(found)} types. " if named else ""
        example = f", as in edge_type={(found or present)[0]}" if present else ""
        raise DataError(
            f"{fits}Cannot tell which edges are the interactions among {found or present}. Name "
            f"the type that runs from users to items{example}."
        )
    return found[0]
