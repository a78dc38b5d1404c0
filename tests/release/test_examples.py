"""The release's examples still run, in the order of their pages.

To be quick, a tiny file stands in for each benchmark, training takes one epoch, and a comparison
resolves its jobs' settings but has no time to run them.
"""

import json
import re
import shlex
import shutil
import subprocess
import sys
from functools import partial, partialmethod
from pathlib import Path
from urllib.request import ProxyHandler, Request, build_opener

import pytest
import torch
from torch_geometric.typing import WITH_PYG_LIB, WITH_TORCH_SPARSE
from typer.main import get_command

from tvdiff_pyg import Recommender
from tvdiff_pyg.cli.commands import make_app
from tvdiff_pyg.settings import BENCHMARKS

_, *PARTS = re.split(r"(?m)^## (.+)\n", Path(__file__).with_name("examples.txt").read_text("utf-8"))
PAGES = dict(zip(PARTS[::2], PARTS[1::2], strict=True))
QUICK_PAGES = ("guide", "files", "item-features", "dashboard", "distributed")

PLACEHOLDERS = {"FILE": "orders.csv", "DATA": "gowalla", "CATALOGUE": "products.csv"}
PLACEHOLDERS |= {"NAME": "ease", "$port": "8001"}
SHORTENED = {"train": "--epochs 1", "tune": "--epochs 1 --trials 1"}
SHORTENED |= {"compare": "--budget 0", "reproduce": "--budget 0"}
# These need a terminal, a port, other processes or a download, or draw for seconds.
ONLY_PARSED = {"serve", "dashboard", "--dashboard", "torchrun", "--attributes", "plot"}


def run_line(line, cli, monkeypatch):
    line = re.sub(r"[][]| [>&].*", "", line.replace("reproduce NAME", "reproduce gamma"))
    words = [PLACEHOLDERS.get(word, word) for word in shlex.split(line, comments=True)]
    if words[:1] == ["ln"] and words[-1] == "runs/current":
        Path(words[-1]).symlink_to(words[-2])
    elif words[:1] == ["export"] and words[1].startswith("TVDIFF_PLUGINS="):
        monkeypatch.setenv(*words[1].split("="))
    elif command := re.search(r"(?:^|\$ |=\d )tvdiff-pyg (.*)|-m tvdiff_pyg (.*)", " ".join(words)):
        name, *arguments = (command[1] or command[2]).split()
        if ONLY_PARSED & {*words}:
            get_command(make_app(name)).commands[name].make_context(name, arguments)
            return
        for data in {*BENCHMARKS, "demo"} & {*arguments}:
            arguments[arguments.index(data)] = shutil.copy("orders.csv", f"{data}.csv")
        cli(name, *arguments, *SHORTENED.get(name, "").split())
    else:
        assert "tvdiff-pyg" not in words or words[0] == "docker", line


def run_python(code, names):
    if "register_model" in code:
        Path("mine.py").write_text(code)
    elif "NeighborLoader" not in code or WITH_PYG_LIB or WITH_TORCH_SPARSE:
        exec(code.replace('"buyer"', '"customer_id"'), names)
    if test := names.pop("test_two_tower", None):
        test()


@pytest.mark.filterwarnings("ignore:Using 'NeighborSampler' without")
@pytest.mark.usefixtures("workplace", "own_models")
@pytest.mark.parametrize(
    "page",
    [pytest.param(page, marks=[pytest.mark.slow] * (page not in QUICK_PAGES)) for page in PAGES],
)
def test_the_pages_examples_run(page, cli, monkeypatch):
    monkeypatch.setattr(Recommender, "__init__", partialmethod(Recommender.__init__, epochs=1))
    monkeypatch.setattr(torch, "compile", partial(torch.compile, backend="eager"))
    sys.path.insert(0, str(Path.cwd()))
    blocks, names = re.findall(r"```(\w*)\n(.*?)```", PAGES[page], re.DOTALL), {}
    assert blocks
    for language, code in blocks:
        if language == "python":
            run_python(code, names)
        else:
            for line in code.replace("\\\n", "").splitlines():
                run_line(line, cli, monkeypatch)


@pytest.mark.slow
def test_the_server_answers_the_documented_requests(run, monkeypatch):
    monkeypatch.setenv("TVDIFF_TOKEN", "secret")
    rules = {"k": 2, "deny": ["P1"], "where": {"brand": ["Acme"]}, "max_per": {"brand": 2}}
    examples = re.findall(r"(?m)^ask (\w+) '(.*?)'", PAGES["deployment"])
    requests = [(route, json.loads(body)) for route, body in examples] + [
        ("recommend", {"user": 17850, "include_seen": True, "unknown": "skip", **rules}),
        ("recommend", {"items": ["P0"], "weights": [2], "exclude_seen": True}),
        ("similar", {"item": "P0", "allow": ["P2", "P3"], **rules}),
        ("score", {"user": "nobody", "items": ["P0"], "unknown": "popularity"}),
    ]
    command = [sys.executable, "-m", "tvdiff_pyg", "serve", run, "--port=0", "--unknown=trend"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            address = next(word for line in server.stderr for word in line.split() if "://" in word)

            def ask(route, body=None):
                request = Request(address + route, body, {"Authorization": "Bearer secret"})
                with build_opener(ProxyHandler({})).open(request, timeout=120) as response:
                    return response.read().decode()

            for route, body in requests:
                answer = json.loads(ask(f"/v1/{route}", json.dumps(body).encode()))
                assert {"items", "source", "run", "notes"} <= answer.keys()
                assert {"item", "rank", "score", "title"} <= answer["items"][0].keys()
            assert json.loads(ask("/health")).keys() >= {"status", "run"}
            assert "/v1/recommend" in json.loads(ask("/openapi.json"))["paths"]
            metrics = ask("/metrics")
        finally:
            server.terminate()
    assert server.returncode == 0
    names = "requests_total request_seconds answers_total block_size waiting run_switches_total"
    assert all(f"tvdiff_{name}" in metrics for name in [*names.split(), "run_refused"])
