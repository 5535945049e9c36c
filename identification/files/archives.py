"""Unpacking a zip that somebody uploaded."""

import re
import shutil
import zipfile
import zlib
from pathlib import Path
from typing import IO

from dfi.errors import InputError
from dfi.media import folders

MAX_ENTRIES = 200_000
MAX_UNPACKED = 20 * 2**30
_UTF8_NAMES = 0x800
_ENCRYPTED = 0x1
_COUNT, _DIRECTORY_BYTES = 4, 5  # places in a zip's end record
_TOO_MANY = f"The zip has more than {MAX_ENTRIES:,} entries."


class ArchiveError(InputError):
    """An archive cannot be unpacked."""


def unpack(file: IO[bytes], into: Path) -> None:
    try:
        _check_directory(file)
        with zipfile.ZipFile(file) as archive:
            entries = archive.infolist()
            _check_limits(entries, into)
            for entry in entries:
                if not entry.is_dir() and (parts := _parts(entry)):
                    target = into.joinpath(*parts)
                    target.parent.mkdir(parents=True, exist_ok=True)
                    with archive.open(entry) as source, target.open("xb") as out:
                        shutil.copyfileobj(source, out)
    except (zipfile.BadZipFile, zlib.error, EOFError, UnicodeDecodeError):
        raise ArchiveError("Not a zip file, or a damaged one.") from None
    except NotImplementedError:
        raise ArchiveError("The zip uses a rare compression. Pack it again with Deflate.") from None
    except (FileExistsError, NotADirectoryError) as error:
        raise ArchiveError(f"The zip holds {Path(error.filename).name} twice.") from None


def _check_directory(file: IO[bytes]) -> None:
    """Opening a zip reads its whole directory into memory, so that is measured first."""
    end = zipfile._EndRecData(file)  # type: ignore[attr-defined]
    if end and (end[_COUNT] > MAX_ENTRIES or end[_DIRECTORY_BYTES] > 300 * MAX_ENTRIES):
        raise ArchiveError(_TOO_MANY)


def _check_limits(entries: list[zipfile.ZipInfo], into: Path) -> None:
    # zipfile never reads past an entry's declared size, so the sum is a true bound.
    size = sum(entry.file_size for entry in entries)
    if len(entries) > MAX_ENTRIES:
        raise ArchiveError(_TOO_MANY)
    if size > MAX_UNPACKED:
        raise ArchiveError(f"The zip unpacks to more than {MAX_UNPACKED // 2**30} GB.")
    if size > shutil.disk_usage(into).free:
        raise ArchiveError("There is not enough free disk space to unpack the zip.")
    if any(entry.flag_bits & _ENCRYPTED for entry in entries):
        raise ArchiveError("The zip has a password. Pack it again without one.")


def _name(entry: zipfile.ZipInfo) -> str:
    """zipfile reads a name as code page 437 unless it is marked as UTF-8."""
    name = entry.filename
    if entry.flag_bits & _UTF8_NAMES or name != entry.orig_filename:
        return name
    if entry.create_system != 0:  # macOS and Linux write UTF-8 without saying so
        name = name.encode("cp437").decode("utf-8", "replace")
        misread = "\N{REPLACEMENT CHARACTER}" in name
    else:  # Windows writes its own code page, and only the Western letters agree with 437
        misread = bool(re.search(r"[^\0-\x7f\xc0-\xf6\xf8-\xff]", name))
    if misread:
        raise ArchiveError(
            f"The zip does not say which script its names are in: {name}. Pack it again with "
            "UTF-8 names, as 7-Zip does with the parameter cu=on."
        )
    return name


def _parts(entry: zipfile.ZipInfo) -> list[str]:
    """The entry's path below the target, or nothing for a system's stray file."""
    name = _name(entry)
    parts = [part for part in name.replace("\\", "/").split("/") if part not in {"", "."}]
    if ".." in parts or (parts and parts[0].endswith(":")):
        raise ArchiveError(f"The zip has a path that leaves its folder: {name}")
    if any(len(part.encode()) > 255 for part in parts):
        raise ArchiveError(f"The zip has a name that is too long: {name[:60]}")
    return [] if name.endswith("\\") or any(map(folders.is_clutter, parts)) else parts
