"""The release's data folder and backup, which share one copy of its shipped model.

Their secret key, token and passwords belong to a throwaway site. The model is for research only.
"""

import json
import shutil
import zipfile
from pathlib import Path

FOLDER = Path(__file__).parent / "0.1.0"
_MODEL = FOLDER / "keypoints.safetensors"
_SITE = json.loads((FOLDER / "site.json").read_text("utf-8"))
TOKEN = _SITE["token"]
LISTS = _SITE["lists"]  # what the release's API answered, by the name of the list
# So that the probes do not expire, however long ago they were made.
SETTINGS = {"DFI_PROBE_DAYS": "99999"}


def _with_model(name, target):
    shutil.copyfile(FOLDER / name, target)
    with zipfile.ZipFile(target, "a") as archive:
        archive.write(_MODEL, _SITE["model_name"])
    return target


def backup(target):
    return _with_model("backup.zip", target)


def data_folder(target):
    shutil.unpack_archive(_with_model("data.zip", target.with_suffix(".zip")), target)
    return target


def differences(old, new, place=""):
    """Say where `new` lacks or has changed something of `old`. It may have more fields."""
    if isinstance(old, dict) and isinstance(new, dict):
        for key in old:
            yield from differences(old[key], new.get(key, "(absent)"), f"{place}.{key}")
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        for number, pair in enumerate(zip(old, new, strict=True)):
            yield from differences(*pair, f"{place}[{number}]")
    elif old != new:
        yield f"{place}: {old!r} has become {new!r}"
