"""The folder that holds the database, the photos and the secret key."""

import atexit
import os
import secrets
import shutil
import tempfile
from contextlib import suppress
from pathlib import Path

import platformdirs
from filelock import BaseFileLock, FileLock, Timeout


def path() -> Path:
    """Return the data folder, whether or not it exists."""
    chosen = os.environ.get("DFI_DATA_DIR")
    return Path(chosen or platformdirs.user_data_dir("dfi")).expanduser().resolve()


def prepare() -> None:
    """Create the folder, private to its owner. Call it before Django reads its settings."""
    os.umask(0o077)
    (path() / "tmp").mkdir(parents=True, exist_ok=True)
    path().chmod(0o700)
    scratch = _claim_scratch()
    tempfile.tempdir = str(scratch)  # uploads pass through it, and are as private as the rest
    key = path() / "secret_key"
    if not key.exists():
        aside = scratch / secrets.token_hex(8)
        aside.write_text(secrets.token_urlsafe(50))
        aside.replace(key)


def _claim_scratch() -> Path:
    """Create a folder for this process's temporary files, locked for as long as it lives."""
    scratch = path() / "tmp" / secrets.token_hex(8)
    lock = _lock(scratch)
    lock.acquire()
    atexit.register(lock.release)  # the reference also keeps the lock from being collected
    scratch.mkdir()
    return scratch


def _lock(scratch: Path) -> BaseFileLock:
    return FileLock(scratch.with_suffix(".lock"), timeout=0, thread_local=False)


def clear_scratch() -> None:
    """Delete what ended or killed processes left, such as an unpacked zip of faces."""
    for scratch in [one for one in (path() / "tmp").glob("*") if one.is_dir()]:
        with suppress(Timeout), _lock(scratch):
            shutil.rmtree(scratch, ignore_errors=True)
            scratch.with_suffix(".lock").unlink(missing_ok=True)


def secret_key() -> str:
    """Read the kept key, or invent one for a command that has no folder and signs nothing."""
    key = path() / "secret_key"
    return key.read_text() if key.exists() else secrets.token_urlsafe(50)
