"""The hidden command that answers the dashboard's Lookup tab."""

import sys
from functools import lru_cache
from typing import TYPE_CHECKING

from tvdiff_pyg.errors import TVDiffError

if TYPE_CHECKING:
    from tvdiff_pyg.serving import Recommender


def lookup() -> None:
    """Answer each JSON line on stdin with one on stdout."""
    from tvdiff_pyg.runs import RunFolder
    from tvdiff_pyg.tui.state.lookup_process import LookupItem, LookupRequest, LookupResponse

    for line in sys.stdin.buffer:
        request = LookupRequest.model_validate_json(line)
        try:
            model = _load(request.run, RunFolder(request.run).log.size())
            history, listed = model.history(request.user), model.recommend(request.user, request.k)
            response = LookupResponse(
                history=[LookupItem(id=row.item, title=row.title) for row in history],
                recommendations=[
                    LookupItem(id=row.item, title=row.title, score=row.score) for row in listed
                ],
            )
        except TVDiffError as error:
            response = LookupResponse(error=str(error))
        sys.stdout.buffer.write(response.model_dump_json().encode() + b"\n")
        sys.stdout.buffer.flush()


@lru_cache(maxsize=1)
def _load(run: str, log_size: int) -> "Recommender":
    """A run whose log has grown may have better weights. The GPU is left to training."""
    from tvdiff_pyg.serving import Recommender

    return Recommender.load(run, device="cpu")
