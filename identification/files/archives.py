"""Unpacking a zip that somebody uploaded."""

import shutil
import zipfile
import zlib
from pathlib import Path
from typing import IO

from identification.files import folders
from identification.vision.errors import VisionError

MAX_ENTRIES = 200_000
MAX_UNPACKED = 20 * 2**30
_UTF8_NAMES = 0x800
_ENCRYPTED = 0x1


class ArchiveError(VisionError):
    """An archive cannot be unpacked."""


def unpack(file: IO[bytes], into: Path) -> None:
    try:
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


def _check_limits(entries: list[zipfile.ZipInfo], into: Path) -> None:
    # zipfile never reads past an entry's declared size, so the sum is a true bound.
    size = sum(entry.file_size for entry in entries)
    if len(entries) > MAX_ENTRIES:
        raise ArchiveError(f"The zip has more than {MAX_ENTRIES:,} entries.")
    if size > MAX_UNPACKED:
        raise ArchiveError(f"The zip unpacks to more than {MAX_UNPACKED // 2**30} GB.")
    if size > shutil.disk_usage(into).free:
        raise ArchiveError("There is not enough free disk space to unpack the zip.")
    if any(entry.flag_bits & _ENCRYPTED for entry in entries):
        raise ArchiveError("The zip has a password. Pack it again without one.")


def _parts(entry: zipfile.ZipInfo) -> list[str]:
    """The entry's path below the target, or nothing for a system's stray file."""
    name = entry.filename
    if (
        entry.create_system != 0
        and not entry.flag_bits & _UTF8_NAMES
        and name == entry.orig_filename
    ):
        # macOS and Linux write UTF-8 without saying so; zipfile then reads it as code page 437.
        name = name.encode("cp437").decode("utf-8", "replace")
    parts = [part for part in name.replace("\\", "/").split("/") if part not in {"", "."}]
    if ".." in parts or (parts and parts[0].endswith(":")):
        raise ArchiveError(f"The zip has a path that leaves its folder: {name}")
    if any(len(part.encode()) > 255 for part in parts):
        raise ArchiveError(f"The zip has a name that is too long: {name[:60]}")
    return [] if name.endswith("\\") or any(map(folders.is_clutter, parts)) else parts
