"""The folder that holds the database, the photos and the secret key."""

import os
import secrets
import shutil
import tempfile
from contextlib import suppress
from pathlib import Path

import platformdirs
from filelock import BaseFileLock, FileLock, Timeout

_held: list[BaseFileLock] = []


def path() -> Path:
    chosen = os.environ.get("DFI_DATA_DIR")
    return Path(chosen or platformdirs.user_data_dir("dfi")).expanduser().resolve()


def prepare() -> None:
    """Create the folder, private to its owner. Call it before Django reads its settings."""
    os.umask(0o077)
    scratch = path() / "tmp" / secrets.token_hex(8)
    scratch.parent.mkdir(parents=True, exist_ok=True)
    path().chmod(0o700)
    _held.append(lock := _lock(scratch))
    lock.acquire()
    scratch.mkdir()
    tempfile.tempdir = str(scratch)  # uploads pass through it, and are as private as the rest
    key = path() / "secret_key"
    if not key.exists():
        aside = scratch / secrets.token_hex(8)
        aside.write_text(secrets.token_urlsafe(50))
        aside.replace(key)


def _lock(scratch: Path) -> BaseFileLock:
    """A process holds its scratch folder's lock for as long as it lives."""
    return FileLock(scratch.with_suffix(".lock"), timeout=0, thread_local=False)


def clear_scratch() -> None:
    """Delete what ended or killed processes left, such as an unpacked zip of faces."""
    for scratch in [one for one in (path() / "tmp").glob("*") if one.is_dir()]:
        with suppress(Timeout), _lock(scratch):
            shutil.rmtree(scratch, ignore_errors=True)
            scratch.with_suffix(".lock").unlink(missing_ok=True)


def secret_key() -> str:
    """The kept key. Commands that store nothing have no folder, and sign nothing."""
    key = path() / "secret_key"
    return key.read_text() if key.exists() else secrets.token_urlsafe(50)
