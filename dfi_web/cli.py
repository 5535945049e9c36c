"""The `dfi` entry point."""

import os
import sys
from importlib.metadata import version

from dfi_web.common import datadir

_STORE_NOTHING = {"keypoints", "identify", "train", "evaluate", "reproduce", "calibrate", "help"}
_HELP = """\
usage: dfi COMMAND [--help]

The site
  serve           run the site and its workers
  worker          run workers without the site
  changepassword  set a user's password
  backup          write everything to one archive
  restore         fill an empty data folder from an archive

Photos
  keypoints       find the 14 keypoints of each face
  identify        rank the enrolled people for each face
  enrol           enrol a folder of people

Models
  dataset         import or export a data set
  train           train a keypoint model
  evaluate        measure a keypoint model
  calibrate       fit a model's whitening and thresholds
  reproduce       reproduce the paper's tables

`dfi help` adds Django's own commands."""


def main() -> None:
    arguments = sys.argv[1:]
    if arguments in ([], ["--help"], ["-h"]):
        print(_HELP)
        return
    if arguments == ["--version"]:
        print(version("dfi"))
        return
    os.environ["DJANGO_SETTINGS_MODULE"] = "dfi_web.settings"

    from django.core.exceptions import ImproperlyConfigured, ValidationError
    from django.core.management import execute_from_command_line
    from django.db import OperationalError

    from dfi.errors import InputError

    try:
        if arguments[0] not in _STORE_NOTHING and not {"--help", "-h"} & set(arguments):
            datadir.prepare()
        import dfi_web.settings  # noqa: F401  (Django would hide a bad setting's message)

        execute_from_command_line(["dfi", *arguments])
    except ValidationError as error:
        sys.exit(f"dfi: {' '.join(error.messages)}")
    except OperationalError as error:
        setting = "DFI_DATABASE_URL" if os.environ.get("DFI_DATABASE_URL") else "DFI_DATA_DIR"
        sys.exit(f"dfi: The database of {setting} cannot be used: {error}")
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(1)
    except (ImproperlyConfigured, InputError, OSError) as error:
        sys.exit(f"dfi: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
