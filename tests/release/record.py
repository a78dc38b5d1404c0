"""Record additions to the public surface, which are then promised like the rest.

    python -m tests.release.record

It only appends to ``recorded/added/``, so it cannot hide a removal. To take back an addition that
has not been released, delete its line. At a release, rename ``added/`` to the version.
"""

import sys

from tests.release import surface
from tests.release.command_line import commands, outputs
from tests.release.python_names import exported_names, model_settings

PARTS = {
    "python": exported_names,
    "settings": model_settings,
    "commands": commands,
    "outputs": outputs,
}


def main():
    current = {part: describe() for part, describe in PARTS.items()}
    broken = [line for part in PARTS for line in surface.breaks(surface.read(part), current[part])]
    if broken:
        sys.exit("\n".join(["Nothing was recorded. Mend these first:", *broken]))
    for part in PARTS:
        sys.stdout.writelines(f"{line}\n" for line in surface.record(part, current[part]))


if __name__ == "__main__":
    main()
