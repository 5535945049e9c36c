"""Unpacking a zip that somebody uploaded."""

import shutil
import zipfile
import zlib
from contextlib import suppress
from pathlib import Path
from typing import IO

from dfi.errors import InputError
from dfi.media import folders
from identification.files import zip_records

MAX_ENTRIES = 200_000
MAX_UNPACKED = 20 * 2**30
CODE_PAGES = {
    "cp850": "Western Europe (850)",
    "cp437": "United States (437)",
    "cp852": "Central Europe (852)",
    "cp775": "Baltic (775)",
    "cp866": "Cyrillic (866)",
    "cp737": "Greek (737)",
    "cp857": "Turkish (857)",
    "cp862": "Hebrew (862)",
    "cp720": "Arabic (720)",
    "cp874": "Thai (874)",
    "cp1258": "Vietnamese (1258)",
    "cp932": "Japanese (932)",
    "cp936": "Simplified Chinese (936)",
    "cp949": "Korean (949)",
    "cp950": "Traditional Chinese (950)",
    "cp1252": "Windows Western (1252)",
    "utf-8": "UTF-8",
}
_WINDOWS = 0
_UTF8_NAMES = 0x800
_ENCRYPTED = 0x1
_MAX_DIRECTORY_BYTES = 300 * MAX_ENTRIES
_TOO_MANY = f"The zip has more than {MAX_ENTRIES:,} entries."


class ArchiveError(InputError):
    """An archive cannot be unpacked."""


def unpack(file: IO[bytes], into: Path, code_page: str = "") -> None:
    """Unpack a zip into a folder, or raise ArchiveError if it is damaged, unsafe or too large.

    `code_page` is the encoding of those names whose encoding the zip does not state.
    """
    try:
        _check_directory(file)
        with zipfile.ZipFile(file) as archive:
            entries = archive.infolist()
            _check_limits(entries, into)
            for entry in entries:
                _extract(archive, entry, into, code_page)
    except (zipfile.BadZipFile, zlib.error, EOFError, UnicodeError):
        raise ArchiveError("Not a zip file, or a damaged one.") from None
    except NotImplementedError:
        raise ArchiveError("The zip uses a rare compression. Pack it again with Deflate.") from None
    except (FileExistsError, NotADirectoryError) as error:
        raise ArchiveError(f"The zip holds {Path(error.filename).name} twice.") from None


def _extract(archive: zipfile.ZipFile, entry: zipfile.ZipInfo, into: Path, code_page: str) -> None:
    parts = [] if entry.is_dir() else _parts(_name(entry, code_page))
    if not parts:
        return
    target = into.joinpath(*parts)
    target.parent.mkdir(parents=True, exist_ok=True)
    with archive.open(entry) as source, target.open("xb") as out:
        shutil.copyfileobj(source, out)


def _check_directory(file: IO[bytes]) -> None:
    """Refuse a directory that is too large, before zipfile reads all of it into memory."""
    if any(
        size.entries > MAX_ENTRIES or size.length > _MAX_DIRECTORY_BYTES
        for size in zip_records.directory_sizes(file)
    ):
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


def _name(entry: zipfile.ZipInfo, code_page: str) -> str:
    """Decode an entry's name, which zipfile reads as code page 437 unless it is marked UTF-8."""
    if entry.flag_bits & _UTF8_NAMES or entry.filename.isascii():
        return entry.filename
    if stated := zip_records.unicode_path(entry.extra):
        return stated
    raw = entry.filename.encode("cp437")
    # macOS and Linux write UTF-8 without saying so. Windows writes its own code page.
    if encoding := code_page or ("utf-8" if entry.create_system != _WINDOWS else ""):
        with suppress(UnicodeDecodeError):
            return raw.decode(encoding)
    problem = (
        f"are not in {code_page}" if code_page else "are in a code page that it does not state"
    )
    raise ArchiveError(
        f"The zip's names {problem}. Pack it again with UTF-8 names, as 7-Zip does with the "
        "parameter cu=on. An import of people can also be told the code page."
    )


def _parts(name: str) -> list[str]:
    """Split an entry's name into its path below the target, which is empty for a stray file."""
    parts = [part for part in name.replace("\\", "/").split("/") if part not in {"", "."}]
    if ".." in parts or "\0" in name or (parts and parts[0].endswith(":")):
        raise ArchiveError(f"The zip has a path that leaves its folder: {name}")
    if any(len(part.encode()) > 255 for part in parts):
        raise ArchiveError(f"The zip has a name that is too long: {name[:60]}")
    is_windows_folder = name.endswith("\\")
    if is_windows_folder or any(map(folders.is_clutter, parts)):
        return []
    return parts
