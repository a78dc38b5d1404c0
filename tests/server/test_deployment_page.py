"""Every block of commands on the deployment page, run in order in one shell.

An ``sql`` block goes to a PostgreSQL of the test's own, and generated orders follow it.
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

from tests.postgres import find_programs
from tvdiff_pyg.cli.commands import make_app

ROOT = Path(__file__).parents[2]
BLOCK = re.compile(r"```(\w+)\n(.*?)```", re.DOTALL)
PORT = re.compile(r"\b80\d\d\b")


def more_orders(days_ago):
    pick, rows = random.Random(days_ago), []
    for customer in range(40):
        aisle = range(customer % 2 * 15, customer % 2 * 15 + 15)
        for hour, product in enumerate(pick.sample(aisle, 8), 10):
            time = f"current_date - {days_ago} + time '{hour}:00'"
            rows.append(f"({customer}, 'P{product}', 'Product {product}', {time})")
    return f"INSERT INTO orders VALUES {', '.join(rows)};"


def script_of(page):
    commands, days_ago = [], iter((8, 1))
    for language, code in BLOCK.findall(page):
        if language == "sql":
            rows = more_orders(next(days_ago))
            commands.append(f"psql -Xq -v ON_ERROR_STOP=1 \"$SHOP\" <<'END'\n{code}{rows}\nEND")
        elif language == "bash":
            commands.append(code)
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
def test_the_pages_commands_run(tmp_path, postgres):
    python, programs = shlex.quote(sys.executable), tmp_path / "bin"
    programs.mkdir()
    stand_ins = {"tvdiff-pyg": f"{python} -m tvdiff_pyg", "python": python, "docker": "true"}
    for name, program in stand_ins.items():
        (programs / name).write_text(f'#!/bin/sh\nexec {program} "$@"\n')
        (programs / name).chmod(0o755)
    path = f"{programs}:{find_programs()}:{os.environ['PATH']}"
    environment = os.environ | {"PATH": path, "no_proxy": "*", "SHOP": postgres.uri}
    script = with_free_ports(script_of((ROOT / "docs/deployment.md").read_text("utf-8")))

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
    assert "Traceback" not in printed and "hunter2" not in printed
    assert postgres.sql("SELECT count(*) FROM recommendations WHERE \"user\" = '12583'") == ["10"]
    assert "Alarm clock" in (tmp_path / "runs/current/ids.json").read_text()
    assert "1 update" in (tmp_path / "report.html").read_text("utf-8")


def test_the_image_has_the_sources_and_a_command_that_parses():
    kept = re.findall(r"(?m)^!(.*)", (ROOT / ".dockerignore").read_text())
    linked = [path.name for path in (ROOT / "tvdiff_pyg").iterdir() if path.is_symlink()]
    assert all((ROOT / name).exists() for name in kept) and {*linked} <= {*kept}

    name, *arguments = json.loads(re.search(r"(?m)^CMD (.*)", (ROOT / "Dockerfile").read_text())[1])
    options = get_command(make_app()).commands[name].make_context(name, arguments).params
    assert (name, options["port"]) == ("serve", 8000)
