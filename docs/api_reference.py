"""A Sphinx extension that writes the API reference from each package's ``__all__``.

A name that several packages export is described once, under its shortest path, and the other pages
link to it.
"""

import builtins
import inspect
import re
import shutil
import sys
from collections.abc import Iterator, Mapping
from importlib import import_module
from pathlib import Path
from textwrap import indent
from types import ModuleType
from typing import Annotated, get_args, get_origin, get_type_hints

from docutils.nodes import Element, Inline, SkipNode
from latex2mathml.converter import convert as to_mathml
from pydantic import BaseModel
from sphinx import addnodes
from sphinx.application import Sphinx
from sphinx.environment import BuildEnvironment
from sphinx.ext.napoleon import Config, GoogleDocstring
from sphinx.pycode import ModuleAnalyzer
from sphinx.util.nodes import make_refnode
from sphinx.util.typing import stringify_annotation
from sphinx.writers.html5 import HTML5Translator

ROOT = "tvdiff_pyg"
# The modules that the user pages name. The others may change in any release.
PUBLIC = """datasets errors evaluation interactions models nn ranking runs serving settings testing
training"""


def public_modules() -> list[ModuleType]:
    modules = map(import_module, [ROOT, *(f"{ROOT}.{name}" for name in PUBLIC.split())])
    return [module for module in modules if hasattr(module, "__all__")]


def home_of(name: str, value: object, modules: list[ModuleType]) -> str:
    """The shallowest module that exports the value. In a tie, the one that defines it."""
    homes = [m.__name__ for m in modules if name in m.__all__ and getattr(m, name) is value]
    source = getattr(value, "__module__", "")
    return min(homes, key=lambda home: (home.count("."), not source.startswith(home)))


def describe_class(name: str, cls: type, exported: list[object]) -> Iterator[str]:
    yield from (f".. autoclass:: {name}", "   :members:", "   :show-inheritance:")
    if public_bases := [base.__name__ for base in cls.__mro__[1:] if base in exported]:
        # A private base in between has no entry of its own. An override with no docstring is
        # left to the public base's entry.
        foreign = [base.__name__ for base in cls.__mro__ if not base.__module__.startswith(ROOT)]
        yield f"   :inherited-members: {', '.join(public_bases + foreign)}"
    else:
        yield "   :undoc-members:"


def describe_fields(name: str, cls: type[BaseModel]) -> Iterator[str]:
    """Pydantic keeps the defaults and descriptions of fields where autodoc does not look."""
    yield f".. autoclass:: {name}()"
    yield "   :members:"
    yield f"   :exclude-members: {', '.join(['model_config', *cls.model_fields])}"
    types = get_type_hints(cls)
    for field_name, field in cls.model_fields.items():
        yield f"\n   .. py:attribute:: {field_name}"
        yield f"      :type: {stringify_annotation(types[field_name], 'smart')}"
        if not field.is_required() and field.default_factory is None:
            yield f"      :value: {field.default!r}"
        # A description is a flag's plain help, so its symbols are not markup.
        yield "\n" + indent(re.sub(r"[|*\\]", r"\\\g<0>", field.description or ""), " " * 6)


def describe_constant(name: str, value: object) -> Iterator[str]:
    if get_origin(value):
        alias = get_args(value)[0] if get_origin(value) is Annotated else value
        yield f".. py:type:: {name}\n   :canonical: {stringify_annotation(alias, 'smart')}"
    else:
        yield f".. py:data:: {name}"
    if isinstance(value, int | str | tuple):
        yield f"   :value: {value!r}"
    # A constant's docstring is in the source of whichever module assigns it.
    for module in list(sys.modules.values()):
        if module.__name__.startswith(ROOT) and vars(module).get(name) is value:
            docs = ModuleAnalyzer.for_module(module.__name__).find_attr_docs()
            yield "\n" + indent("\n".join(docs.get(("", name), [])), "   ")
    if isinstance(value, Mapping) and value:
        yield f"\n   Its keys are {', '.join(f'``{key}``' for key in value)}."


def page(module: ModuleType, modules: list[ModuleType]) -> Iterator[str]:
    exported = [getattr(other, name) for other in modules for name in other.__all__]
    values = {name: getattr(module, name) for name in sorted(module.__all__, key=str.lower)}
    homes = {name: home_of(name, value, modules) for name, value in values.items()}
    own = {name: value for name, value in values.items() if homes[name] == module.__name__}

    yield f"{module.__name__}\n{'=' * len(module.__name__)}\n"
    yield f".. automodule:: {module.__name__}\n"
    if links := [f":obj:`{homes[name]}.{name}`" for name in values if name not in own]:
        yield f"These can also be imported from here: {', '.join(links)}.\n"
    for name, value in own.items():
        if inspect.isclass(value) and issubclass(value, BaseModel):
            yield from describe_fields(name, value)
        elif inspect.isclass(value):
            yield from describe_class(name, value, exported)
        elif inspect.isroutine(value):
            yield f".. autofunction:: {name}"
        else:
            yield from describe_constant(name, value)
        yield ""


def write_pages(app: Sphinx) -> None:
    folder = Path(app.srcdir) / "api"
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    modules = public_modules()
    for module in modules:
        (folder / f"{module.__name__}.rst").write_text("\n".join(page(module, modules)), "utf-8")


def resolve_by_short_name(
    app: Sphinx, env: BuildEnvironment, node: addnodes.pending_xref, text: Element
) -> Element | None:
    """Link a name to another package, or to a base class. Other libraries' types stay text."""
    if node.get("refdomain") != "py":
        return None
    target, domain = node["reftarget"], env.domains.python_domain
    name = target.rpartition(".")[2] if target.startswith(f"{ROOT}.") else target
    for candidate in (name, *(f"{base}.{name}" for base in enclosing_bases(node))):
        for module in domain.modules:
            if entry := domain.objects.get(f"{module}.{candidate}"):
                return make_refnode(app.builder, node["refdoc"], entry.docname, entry.node_id, text)
    # A docstring writes a bare name, and an annotation or a base class has a dotted path.
    has_path = "." in target and not target[0].isupper()
    return text if has_path or hasattr(builtins, target) or in_signature(node) else None


def enclosing_bases(node: Element) -> list[str]:
    """The names of the bases of the class whose docstring holds this reference."""
    cls = getattr(sys.modules.get(node.get("py:module")), node.get("py:class") or "", None)
    return [base.__name__ for base in getattr(cls, "__mro__", ())]


def in_signature(node: Element | None) -> bool:
    return node is not None and (
        isinstance(node, addnodes.desc_signature) or in_signature(node.parent)
    )


def unlink_builtins(app: Sphinx, doctree: Element) -> None:
    """Sphinx would link the annotation ``type[...]`` to any attribute named ``type``."""
    for node in doctree.findall(addnodes.pending_xref):
        if node.get("reftype") == "class" and hasattr(builtins, node["reftarget"]):
            node.attributes.pop("refspecific", None)


def convert_sections(
    app: Sphinx, what: str, name: str, obj: object, options: object, lines: list[str]
) -> None:
    """Napoleon's own hook would read an attribute's words before a colon as its type."""
    # Without use_ivar, an Attributes section would repeat the entries that autodoc makes.
    config = Config(napoleon_custom_sections=["Shapes"], napoleon_use_ivar=True)
    lines[:] = GoogleDocstring(lines, config).lines()


def hide_factories(
    app: Sphinx, what: str, name: str, obj: object, options: object, signature: str, returns: str
) -> tuple[str, str] | None:
    """A dataclass shows a computed default as ``<factory>``, which Sphinx cannot parse."""
    return (signature.replace("<factory>", "..."), returns) if signature else None


def write_math(translator: HTML5Translator, node: Element) -> None:
    """Browsers draw MathML themselves, so the site needs no script from the network."""
    display = "inline" if isinstance(node, Inline) else "block"
    translator.body.append(to_mathml(node.astext(), display=display))
    raise SkipNode


def setup(app: Sphinx) -> None:
    app.add_html_math_renderer("mathml", (write_math, None), (write_math, None))
    app.connect("builder-inited", write_pages)
    app.connect("autodoc-process-docstring", convert_sections)
    app.connect("autodoc-process-signature", hide_factories)
    app.connect("doctree-read", unlink_builtins)
    app.connect("missing-reference", resolve_by_short_name)
