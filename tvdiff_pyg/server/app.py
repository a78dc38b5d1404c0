"""The routes, and the status of each failure."""

import asyncio
from collections.abc import AsyncIterator, Collection
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from tvdiff_pyg.errors import TrainingError, TVDiffError
from tvdiff_pyg.server import limits
from tvdiff_pyg.server.answers import answer_all
from tvdiff_pyg.server.batcher import Batcher
from tvdiff_pyg.server.following import Follower
from tvdiff_pyg.server.gate import LOOPBACK_HOSTS, Gate, problem
from tvdiff_pyg.server.metrics import Metrics
from tvdiff_pyg.server.schema import (
    Answer,
    Body,
    Health,
    Problem,
    RecommendBody,
    ScoreBody,
    SimilarBody,
    TogetherBody,
)
from tvdiff_pyg.serving.request import Policy
from tvdiff_pyg.serving.vocabulary import UnknownIdError
from tvdiff_pyg.version import __version__

POLL_SECONDS = 1.0
_MOST_COMPLAINTS = 5
_RETRY = {"Retry-After": "1"}
_FAILURES: dict[int | str, dict[str, Any]] = {
    400: {"model": Problem, "description": "The body cannot be decoded"},
    401: {"model": Problem, "description": "The token is missing or wrong"},
    403: {"model": Problem, "description": "There is no token, and the Host is not localhost"},
    404: {"model": Problem, "description": "The run does not have the user or the item"},
    413: {"model": Problem, "description": "The body is too large"},
    422: {"model": Problem, "description": "The body is invalid, or the model cannot answer it"},
    503: {"model": Problem, "description": "The queue is full, or memory ran out"},
}


def create_app(
    runs: Follower,
    unknown: Policy = "error",
    token: str | None = None,
    queue: int = limits.QUEUE,
    hosts: Collection[str] | None = LOOPBACK_HOSTS,
) -> FastAPI:
    """The server, as an ASGI application.

    Args:
        runs: Where its run comes from.
        unknown: What an unknown user gets, unless a request says.
        token: The bearer token that requests must carry, if any.
        queue: The most requests that may wait to be scored.
        hosts: With no token, the names under which the server may be asked. None allows any.
    """
    metrics = Metrics()

    def answer_block(bodies: list[Body]) -> list[Answer | Exception]:
        metrics.block_size.observe(len(bodies))
        return answer_all(runs.current, bodies, unknown)

    batcher: Batcher[Body, Answer] = Batcher(answer_block, queue)
    metrics.waiting.set_function(batcher.__len__)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        async with asyncio.TaskGroup() as group:
            jobs = batcher.run(), _follow(runs, metrics), _follow_lists(runs, metrics)
            tasks = list(map(group.create_task, jobs))
            yield
            for task in tasks:
                task.cancel()

    # The pages that would show the schema load their scripts from other hosts.
    app = FastAPI(
        title="tvdiff-pyg", version=__version__, lifespan=lifespan, docs_url=None, redoc_url=None
    )

    async def respond(body: Body) -> Response:
        answer = await batcher.ask(body)
        metrics.answers.labels(answer.source or "skipped").inc()
        return Response(answer.model_dump_json(), media_type="application/json")

    @app.post("/v1/recommend", response_model=Answer, responses=_FAILURES)
    async def recommend(body: RecommendBody) -> Response:
        """The best items for a user or a basket."""
        return await respond(body)

    @app.post("/v1/similar", response_model=Answer, responses=_FAILURES)
    async def similar(body: SimilarBody) -> Response:
        """The items that are most like one."""
        return await respond(body)

    @app.post("/v1/together", response_model=Answer, responses=_FAILURES)
    async def together(body: TogetherBody) -> Response:
        """The items that are bought with one, and in how many orders."""
        return await respond(body)

    @app.post("/v1/score", response_model=Answer, responses=_FAILURES)
    async def score(body: ScoreBody) -> Response:
        """The given items with their scores for a user or a cart, best first."""
        return await respond(body)

    @app.head("/health", include_in_schema=False)
    @app.get("/health", openapi_extra={"security": [{}]})
    async def health() -> Health:
        """Succeeds once the server can answer. It needs no token."""
        return Health(status="ok", run=Path(runs.current.name).name)

    @app.get("/metrics", response_class=Response)
    async def prometheus() -> Response:
        """Figures in Prometheus' text format."""
        return Response(generate_latest(metrics.registry), media_type=CONTENT_TYPE_LATEST)

    for kind in (RequestValidationError, TVDiffError, asyncio.QueueFull):
        app.add_exception_handler(kind, _explain)
    routes = {getattr(route, "path", "") for route in app.routes}
    app.add_middleware(Gate, token=token, hosts=hosts, metrics=metrics, routes=routes)
    schema = app.openapi()  # FastAPI keeps it, and cannot see what the gate asks for.
    schema["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
    schema["security"] = [{"token": []} if token else {}]
    return app


async def _follow(runs: Follower, metrics: Metrics) -> None:
    while True:
        await asyncio.sleep(POLL_SECONDS)
        metrics.switches.inc(await asyncio.to_thread(runs.check))
        metrics.refused.set(runs.refusal is not None)


async def _follow_lists(runs: Follower, metrics: Metrics) -> None:
    while runs.lists:
        await asyncio.sleep(POLL_SECONDS / 4)
        await asyncio.to_thread(runs.check_lists)
        metrics.lists_refused.set(sum(file.refusal is not None for file in runs.lists))


async def _explain(_: Request, error: Exception) -> Response:
    if isinstance(error, RequestValidationError):
        return problem(422, " ".join(map(_complaint, error.errors()[:_MOST_COMPLAINTS])))
    if isinstance(error, asyncio.QueueFull):
        return problem(503, "Too many requests are waiting. Try again shortly.", _RETRY)
    if isinstance(error, TrainingError):
        return problem(503, str(error), _RETRY)
    return problem(404 if isinstance(error, UnknownIdError) else 422, str(error))


def _complaint(error: dict[str, Any]) -> str:
    if error["type"] == "json_invalid":
        return f"The body is not JSON: {error['ctx']['error']}, at character {error['loc'][1]}."
    field = ".".join(str(part) for part in error["loc"][1:] if part not in ("str", "int"))
    return f"{field or 'The body':.80}: {error['msg'].removeprefix('Value error, ')}."
