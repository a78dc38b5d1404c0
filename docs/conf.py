"""The docs site, which `.ci/docs` builds."""

import sys
from pathlib import Path

from tvdiff_pyg import __version__

sys.path.insert(0, str(Path(__file__).parent))

project = "tvdiff-pyg"
release = __version__
extensions = [
    "myst_parser",
    "sphinx.ext.autodoc",
    "sphinx.ext.viewcode",
    "api_reference",
]

# A link to a missing page, heading or public name is an error.
nitpicky = True
myst_heading_anchors = 4
# Pygments has no lexer for CSV, and smart quotes would turn a flag's hyphens into a dash.
suppress_warnings = ["misc.highlighting_failure"]
smartquotes = False

add_module_names = False
autodoc_inherit_docstrings = False
autodoc_member_order = "bysource"
maximum_signature_line_length = 90
python_use_unqualified_type_names = True
toc_object_entries_show_parents = "hide"

html_theme = "furo"
html_title = project
html_math_renderer = "mathml"
html_show_copyright = False
