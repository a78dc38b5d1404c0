"""``tvdiff-pyg serve``."""

from pathlib import Path
from typing import Annotated

import typer

from tvdiff_pyg.cli.console import note
from tvdiff_pyg.cli.options import Device
from tvdiff_pyg.cli.serving import Unknown
from tvdiff_pyg.extras import require_extra
from tvdiff_pyg.server import limits


def serve(
    run: Annotated[Path, typer.Argument(help="A run folder, or a link to follow from run to run.")],
    host: Annotated[str, typer.Option(help="Any but loopback needs a token.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free port.")] = 8000,
    unknown: Annotated[
        Unknown, typer.Option(help="What an unknown user gets, unless a request says.")
    ] = Unknown.error,
    allow: Annotated[
        Path | None, typer.Option(metavar="FILE", help="List only its items, as it changes.")
    ] = None,
    deny: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Never list its items, as it changes.")
    ] = None,
    queue: Annotated[
        int, typer.Option(min=1, help="The most requests that may wait. Others get a 503.")
    ] = limits.QUEUE,
    no_token: Annotated[
        bool, typer.Option("--no-token", help="Listen beyond this machine with no TVDIFF_TOKEN.")
    ] = False,
    device: Device = None,
) -> None:
    """Answer requests over HTTP. If TVDIFF_TOKEN is set, they must carry it as a bearer token."""
    for module in ("fastapi", "uvicorn", "prometheus_client"):
        require_extra(module, "serve")

    from tvdiff_pyg.server.process import serve_run

    path = run.expanduser()
    serve_run(path, host, port, device or "auto", unknown.value, queue, no_token, note, allow, deny)
