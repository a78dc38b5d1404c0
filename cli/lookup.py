"""The hidden command that answers the dashboard's Lookup tab."""

import sys
from contextlib import suppress
from functools import lru_cache
from typing import Any

from tvdiff_pyg.errors import ServingError, TVDiffError
from tvdiff_pyg.runs import RunFolder
from tvdiff_pyg.serving import Recommender
from tvdiff_pyg.serving.records import collecting_notes
from tvdiff_pyg.tui.state.lookup_process import LookupRequest, LookupResponse


def lookup() -> None:
    """Answer each JSON line on stdin with one on stdout."""
    for line in sys.stdin.buffer:
        request = LookupRequest.model_validate_json(line)
        try:
            model = _load(request.run, RunFolder(request.run).log.size())
            answer = _lists if request.item is None else _reasons
            response = LookupResponse.model_validate(answer(model, request))
        except TVDiffError as error:
            response = LookupResponse(error=str(error))
        sys.stdout.buffer.write(response.model_dump_json().encode() + b"\n")
        sys.stdout.buffer.flush()


def _lists(model: Recommender, request: LookupRequest) -> dict[str, Any]:
    user, cart, notes = request.user, request.cart, list[str]()
    with collecting_notes(notes):
        if user is None:
            listed = model.recommend_basket(cart or [], request.k)
        else:
            listed = model.recommend(user, request.k, recent=cart)
    history = []
    with collecting_notes([]), suppress(ServingError):  # A cart may be a stranger's.
        history = model.history(user or "")
    return {
        "history": [{"id": row.item, "title": row.title} for row in history],
        "recommendations": [{"id": r.item, "title": r.title, "score": r.score} for r in listed],
        "notes": notes,
    }


def _reasons(model: Recommender, request: LookupRequest) -> dict[str, Any]:
    user, cart, item, notes = request.user, request.cart, request.item, list[str]()
    with collecting_notes(notes):
        signals = model.explain_signals(user, item, cart=cart) if model.has_ranker else []
        try:
            causes = model.explain(user, item, request.k, cart=cart)
        except ServingError as error:  # The signals still hold, as for a user with no history.
            causes = []
            notes.append(str(error))
    return {
        "signals": {row.signal: row.effect for row in signals},
        "causes": [{"id": row.item, "title": row.title, "score": row.effect} for row in causes],
        "notes": notes,
    }


@lru_cache(maxsize=1)
def _load(run: str, log_size: int) -> Recommender:
    """A run whose log has grown may have better weights. The GPU is left to training."""
    return Recommender.load(run, device="cpu")
