"""`python -m training.engine`: train, evaluate and reproduce on a machine without Django."""

import os
import sys
from argparse import ArgumentParser
from pathlib import Path

from dfi.errors import InputError
from training.engine.cli import COMMANDS


def main() -> None:
    parser = ArgumentParser("python -m training.engine")
    commands = parser.add_subparsers(dest="command", required=True)
    for name, command in COMMANDS.items():
        command.add_arguments(commands.add_parser(name, help=command.help))
    options = parser.parse_args()
    options.device = options.device or os.environ.get("DFI_DEVICE") or "auto"
    options.model_dir = Path(folder) if (folder := os.environ.get("DFI_MODEL_DIR")) else None
    options.recogniser = Path(file) if (file := os.environ.get("DFI_RECOGNISER")) else None
    try:
        COMMANDS[options.command](options)
    except InputError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
