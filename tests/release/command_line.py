"""The surface that a script sees: commands, their flags, and the JSON and files that they write."""

import json
from collections import defaultdict
from contextlib import chdir, suppress
from enum import Enum
from inspect import signature
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal, get_args, get_origin

from typer.main import get_command
from typer.testing import CliRunner

from tests.release.shop import write_shop
from tvdiff_pyg.cli.app import app
from tvdiff_pyg.runs import Failed, Progress
from tvdiff_pyg.training import train

JSON_TYPES = {bool: "boolean", int: "number", float: "number", str: "text"}
JSON_TYPES |= {list: "list", dict: "object"}

# In order, since later commands read what earlier ones wrote.
JSON_COMMANDS = {
    "train": "train shop.csv --hidden 4 --epochs 1 --refit --device cpu --out run "
    "--set filter_weight=auto --set neighbor_weight=auto",
    "resume": "resume run",
    "evaluate": "evaluate run --device cpu",
    "export": "export run --output vectors",
    "inspect": "inspect shop.csv",
    "datasets": "datasets",
    "models": "models popularity",
    "compare": "compare shop.csv --models popularity --device cpu --out compared",
    "tune": "tune shop.csv --model ease --trials 1 --device cpu --out tuned.toml",
    "reproduce": "reproduce",
    "reproduce NAME": "reproduce ablation --data shop.csv --budget 0 --out reproduced",
}
LIST_COMMANDS = {
    "recommend": "recommend run --user user-1",
    "recommend --item": "recommend run --item item-1",
    "recommend --unknown popularity": "recommend run --user nobody --unknown popularity",
    "similar": "similar run --item item-1",
    "similar --all": "similar run --all",
    "score": "score run --pairs shop.csv --unknown trend",
    "audience": "audience run --item item-1",
    "explain": "explain run --user user-1",
}
JSON_FILES = ("run/run.json", "run/result.json", "run/ids.json", "vectors/vectors.json")
JSON_FILES += ("compared/compare.json",)


def commands():
    """Every command that ``--help`` lists, with its arguments and flags."""
    root = get_command(app)
    listed = {f"tvdiff-pyg {name}": c for name, c in root.commands.items() if not c.hidden}
    surface = {}
    for name, command in {"tvdiff-pyg": root, **listed}.items():
        surface[name] = []
        arguments = [p for p in command.params if p.param_type_name == "argument"]
        for parameter in command.params:
            spellings = [*parameter.opts, *parameter.secondary_opts]
            if parameter in arguments:
                spellings = [f"argument {arguments.index(parameter) + 1}"]
            if parameter.required:
                surface[name].append(f"needs {spellings[0]}")
            surface |= {
                f"{name} {spelling}": _parameter(parameter, command) for spelling in spellings
            }
    return surface


def _parameter(parameter, command):
    if getattr(parameter, "is_flag", False):
        traits = ["switch"]
    else:  # Typer's own account of a type differs from one of its releases to the next.
        annotation = (
            signature(command.callback, eval_str=True).parameters[parameter.name].annotation
        )
        traits = _values(annotation)
    if parameter.multiple or parameter.nargs == -1:
        traits.append("repeats")
    if parameter.default is not None and parameter.default is not False:
        traits.append(f"default {parameter.default}")
    return traits


def _values(annotation):
    if get_origin(annotation) is Literal:
        return [repr(choice) for choice in get_args(annotation)]
    if arguments := get_args(annotation):  # Annotated[X, ...], X | None or list[X]
        return _values(arguments[0])
    if issubclass(annotation, Enum):
        return [repr(choice.value) for choice in annotation]
    return [annotation.__name__ if annotation in (int, float) else "text"]


def outputs():
    """The keys of all JSON, the columns of the lists and the names of the files, from real runs."""
    surface = defaultdict(list)
    with TemporaryDirectory() as folder, chdir(folder):
        write_shop(Path("shop.csv"))
        for name, content in _json_documents():
            for place, key in _keys(name, content):
                if key not in surface[place]:
                    surface[place].append(key)
        for name, command in LIST_COMMANDS.items():
            header = _run(f"{command} --format csv").splitlines()[0].split(",")
            surface[f"{name} --format csv"] = [f"column {n} {c}" for n, c in enumerate(header, 1)]
        for name in ("run", "vectors", "compared"):
            files = (file.name for file in Path(name).iterdir())
            surface[f"{name}/"] = sorted(file for file in files if "." in file[1:])
    return dict(surface)


def _json_documents():
    for name, command in JSON_COMMANDS.items():
        yield f"{name} --json", json.loads(_run(f"{command} --json"))
    for name, command in LIST_COMMANDS.items():
        yield f"{name} --format jsonl", json.loads(_run(f"{command} --format jsonl").split("\n")[0])
    for file in JSON_FILES:
        yield file, json.loads(Path(file).read_bytes())
    for event in map(json.loads, _event_lines()):
        yield f"event {event['type']}", event


def _event_lines():
    def interrupt(event):
        if event.type == "note":
            raise KeyboardInterrupt

    with suppress(KeyboardInterrupt):
        train("shop.csv", {"model": "popularity", "device": "cpu"}, "stopped", interrupt)
    for run in ("run", "stopped"):
        yield from Path(run, "events.jsonl").read_text("utf-8").splitlines()
    # A short, healthy run sends neither of these.
    yield Progress(epoch=1, epochs=1, step=1, steps=1).model_dump_json()
    yield Failed(reason="none").model_dump_json()


def _keys(place, content):
    if isinstance(content, list):
        for element in content:
            yield from _keys(f"{place}[]", element)
    elif isinstance(content, dict):
        for key, value in content.items():
            yield place, key if value is None else f"{key} as {JSON_TYPES[type(value)]}"
            yield from _keys(f"{place} > {key}", value)


def _run(command):
    result = CliRunner().invoke(app, command.split(), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout
