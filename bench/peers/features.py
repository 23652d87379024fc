"""Features as users meet them: a file, a config for train, and the script that would do the same in Python.

    python features.py list
    python features.py write feature_levels_100 FOLDER   # the data and the config
    python features.py run feature_levels_100 FOLDER     # the peer, from reading the file onwards

A name ends in the job's size. Each job is timed at its usual size and at ten times that.
"""

import importlib
import sys
from pathlib import Path

from feature import FEATURES

for family in "regress", "gp", "pwlr", "mmd", "files":
    importlib.import_module(f"features_{family}")


def main(action: str, name: str = "", folder: str = "") -> None:
    if action == "list":
        print(*FEATURES, sep="\n")
    elif action == "write":
        FEATURES[name].write(Path(folder))
        Path(folder, "fit.yaml").write_text(FEATURES[name].config)
    else:
        FEATURES[name].script(Path(folder))
        print(FEATURES[name].who)


if __name__ == "__main__":
    main(*sys.argv[1:])
