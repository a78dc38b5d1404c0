"""The surface that Python code sees: each ``__all__``, and the settings of each model."""

import ast
import importlib
import inspect
import pkgutil
from collections.abc import Mapping
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Literal, Union, get_args, get_origin

from pydantic import BaseModel

import tvdiff_pyg
from tvdiff_pyg.models import Model
from tvdiff_pyg.settings import MODELS

CHANGING_VALUES = ("__version__", "FORMAT_VERSION", "Manifest.format")
OPERATORS = ("__call__", "__getitem__", "__iter__", "__len__", "__matmul__")
PLAIN_BASES = ("object", "Generic", "ABC", "BaseException")


def exported_names():
    """Every name in an ``__all__``, and the public members of those that are classes."""
    exports = {
        f"{module.__name__}.{name}": getattr(module, name)
        for module in _modules()
        for name in sorted(getattr(module, "__all__", ()))
    }
    surface = {}
    for name, value in exports.items():
        if inspect.isclass(value):
            surface[name] = [*_constructor(value), *_bases(name, exports)]
            surface |= {f"{name}.{member}": traits for member, traits in _members(value)}
        else:
            surface[name] = _value(value)
    return surface | {name: [] for name in surface if name.endswith(CHANGING_VALUES)}


def model_settings():
    """Every model, and each of its settings with its default and the values that it takes."""
    surface = {}
    for model, info in MODELS.items():
        surface[model] = ["serves baskets"] if info.serves_baskets else []
        surface[model] += _required_fields(info.settings)
        for name, field in info.settings.model_fields.items():
            surface[f"{model}.{name}"] = _field(field)
    return surface


def _modules():
    yield tvdiff_pyg
    for found in pkgutil.walk_packages(tvdiff_pyg.__path__, "tvdiff_pyg."):
        # The other modules are not imported, since some need an extra or start a program.
        source = Path(found.module_finder.find_spec(found.name).origin).read_text("utf-8")
        if found.ispkg or "__all__" in source:
            yield importlib.import_module(found.name)


def _is_ours(value):
    return value.__module__.startswith("tvdiff_pyg")


def _value(value):
    if inspect.isfunction(value):
        return [_signature(value)]
    if isinstance(value, Mapping):
        return [f"has {key}" for key in value]
    if isinstance(value, UnionType):
        return _accepted(value)
    return [f"equals {value!r}"] if _literal(value) != "..." else []


def _constructor(cls):
    if issubclass(cls, BaseModel):
        return _required_fields(cls)
    if issubclass(cls, BaseException) and not inspect.isfunction(cls.__init__):
        return []
    return [_signature(cls.__new__ if issubclass(cls, tuple) else cls.__init__, skip=1)]


def _bases(name, exports):
    """A class's public bases, and any shorter name that it has."""
    cls, *bases = (base for base in exports[name].__mro__ if base.__name__ not in PLAIN_BASES)
    found = [other for other, value in exports.items() if value is cls and len(other) < len(name)]
    found += [other for other, value in exports.items() if any(value is base for base in bases)]
    found += dict.fromkeys(base.__name__ for base in bases if not _is_ours(base))
    return [f"is a {other}" for other in found]


def _members(cls):
    """What our own classes give ``cls``. The hooks of torch, PyG and pydantic are theirs."""
    names, hooks = set(), set()
    for base in cls.__mro__:
        (names if _is_ours(base) else hooks).update(vars(base), inspect.get_annotations(base))
        # A concrete model's layers are its own affair; the released runs guard their weights.
        if _is_ours(base) and (base is Model or not issubclass(base, Model)):
            names.update(_assigned_attributes(base))
    fields = cls.model_fields if issubclass(cls, BaseModel) else {}
    for name in sorted(names - (hooks - {"forward"})):
        if name in fields:
            yield name, _field(fields[name])
        elif name in OPERATORS or not name.startswith("_"):
            yield name, _method(inspect.getattr_static(cls, name, None))


def _assigned_attributes(cls):
    """The attributes and buffers that a class's methods put on ``self``."""
    for node in ast.walk(ast.parse(inspect.getsource(cls))):
        match node:
            case ast.Attribute(ast.Name("self"), name, ast.Store()):
                yield name
            case ast.Call(
                ast.Attribute(ast.Name("self"), "register_buffer"), [ast.Constant(name), *_]
            ):
                yield name


def _method(member):
    if isinstance(member, staticmethod | classmethod):
        return [_signature(member.__func__, skip=isinstance(member, classmethod)), "on the class"]
    return [_signature(member, skip=1)] if inspect.isfunction(member) else ["attribute"]


def _signature(function, skip=0):
    """The signature as Python source, without its annotations."""

    def bare(parameter):
        has_default = parameter.default is not parameter.empty
        default = _Source(_literal(parameter.default)) if has_default else parameter.empty
        return parameter.replace(annotation=parameter.empty, default=default)

    parameters = list(inspect.signature(function).parameters.values())[skip:]
    return str(inspect.Signature([bare(parameter) for parameter in parameters]))


class _Source(str):
    __repr__ = str.__str__


def _literal(value):
    """The value as source, or an ellipsis if it has no literal."""
    if isinstance(value, float) and value.is_integer():
        return repr(int(value))
    try:
        ast.literal_eval(repr(value))
    except (ValueError, SyntaxError):
        return "..."
    return repr(value)


def _required_fields(cls):
    return [f"needs {name}" for name, field in cls.model_fields.items() if field.is_required()]


def _field(field):
    default = [] if field.is_required() else [f"default {_literal(field.default)}"]
    return [*default, *_accepted(field.annotation)]


def _accepted(annotation):
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is Literal:
        return [repr(choice) for choice in arguments]
    if origin is Annotated:
        return _accepted(arguments[0])
    if origin in (Union, UnionType):
        return [kind for argument in arguments for kind in _accepted(argument)]
    return ["None" if annotation is NoneType else (origin or annotation).__name__]
