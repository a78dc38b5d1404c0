"""Every block of commands on the deployment page, run in order in one shell.

A ``csv`` block starts the file that the text before it last named, and generated orders follow.
Ports become free ones, and ``docker`` does nothing.
"""

import json
import os
import random
import re
import shlex
import shutil
import signal
import socket
import subprocess
import sys
from contextlib import ExitStack, suppress
from pathlib import Path

import pytest
from typer.main import get_command

from tvdiff_pyg.cli.commands import make_app

ROOT = Path(__file__).parents[2]
BLOCK = re.compile(r"```(\w+)\n(.*?)```", re.DOTALL)
PORT = re.compile(r"\b80\d\d\b")


def more_orders(day):
    pick = random.Random(day)
    for customer in range(40):
        aisle = range(customer % 2 * 15, customer % 2 * 15 + 15)
        for hour, product in enumerate(pick.sample(aisle, 8), 10):
            yield f"{customer},P{product},Product {product},2024-12-{day:02} {hour}:00\n"


def script_of(page, folder):
    """The page's commands. Its files are written to the folder."""
    commands, day = [], 1
    for block in BLOCK.finditer(page):
        language, code = block.groups()
        if language == "csv":
            day += 1
            name = re.findall(r"`([\w-]+\.csv)`", page[: block.start()])[-1]
            (folder / name).write_text(code + "".join(more_orders(day)))
        elif language in ("bash", "sh", "shell", "console"):
            commands.append(re.sub(r"(?m)^\$ ", "", code))
    return "\n".join(commands)


def with_free_ports(script):
    with ExitStack() as held:
        free = {
            port: held.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1]
            for port in set(PORT.findall(script))
        }
    return PORT.sub(lambda port: str(free[port[0]]), script)


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux" or not shutil.which("curl"), reason="needs Linux, curl")
def test_the_pages_commands_run(tmp_path):
    python, programs = shlex.quote(sys.executable), tmp_path / "bin"
    programs.mkdir()
    stand_ins = {"tvdiff-pyg": f"{python} -m tvdiff_pyg", "python": python, "docker": "true"}
    for name, program in stand_ins.items():
        (programs / name).write_text(f'#!/bin/sh\nexec {program} "$@"\n')
        (programs / name).chmod(0o755)
    environment = os.environ | {"PATH": f"{programs}:{os.environ['PATH']}", "no_proxy": "*"}
    script = with_free_ports(script_of((ROOT / "docs/deployment.md").read_text("utf-8"), tmp_path))

    with (tmp_path / "output").open("w") as output:
        shell = subprocess.Popen(
            ["bash", "-euo", "pipefail", "-c", script],
            cwd=tmp_path,
            env=environment,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
        with suppress(subprocess.TimeoutExpired):
            shell.wait(1200)
        with suppress(ProcessLookupError):
            os.killpg(shell.pid, signal.SIGKILL)
    printed = (tmp_path / "output").read_text()
    assert shell.wait() == 0, printed
    assert printed.count('{"items":[{"item":') == len(re.findall(r"(?m)^ask \w", script))
    assert f"Switched to {(tmp_path / 'runs/current').resolve()}" in printed
    assert "Traceback" not in printed


def test_the_image_has_the_sources_and_a_command_that_parses():
    kept = re.findall(r"(?m)^!(.*)", (ROOT / ".dockerignore").read_text())
    linked = [path.name for path in (ROOT / "tvdiff_pyg").iterdir() if path.is_symlink()]
    assert all((ROOT / name).exists() for name in kept) and {*linked} <= {*kept}

    name, *arguments = json.loads(re.search(r"(?m)^CMD (.*)", (ROOT / "Dockerfile").read_text())[1])
    options = get_command(make_app()).commands[name].make_context(name, arguments).params
    assert (name, options["port"]) == ("serve", 8000)
