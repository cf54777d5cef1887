"""What a desktop bundle runs: `workbench`, which here also takes a double-clicked project."""

import os
import sys
from pathlib import Path

from workbench.cli.command_table import list_commands
from workbench.cli.main import main

if sys.stdout is None or sys.stderr is None:  # on Windows, a program without a console
    sys.stdout = sys.stderr = Path(os.devnull).open("w", encoding="utf-8")  # noqa: SIM115

match sys.argv[1:]:
    case [word] if word not in list_commands() and Path(word).is_file():
        sys.argv.insert(1, "open")

main()
