"""Print the lowest declared version of Python and of each dependency, as ``name==version``."""

import re
import sys
import tomllib
from pathlib import Path

# These extras serve the work on the project, not its users.
DEVELOPERS_EXTRAS = ("dev", "docs", "bench")

project = tomllib.loads(Path("pyproject.toml").read_text("utf-8"))["project"]
requirements = [f"python{project['requires-python']}", *project["dependencies"]]
for extra, more in project["optional-dependencies"].items():
    if extra not in DEVELOPERS_EXTRAS:
        requirements += more

for requirement in requirements:
    floor = re.match(r"([\w.\[\],-]+)>=([\d.]+)", requirement)
    if floor is None:
        sys.exit(f"Give {requirement!r} a lowest version in pyproject.toml, as name>=version.")
    sys.stdout.write(f"{floor[1]}=={floor[2]}\n")
