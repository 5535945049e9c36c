"""The folder that holds the database, the photos and the secret key."""

import os
import secrets
import tempfile
from pathlib import Path

import platformdirs


def path() -> Path:
    chosen = os.environ.get("DFI_DATA_DIR")
    return Path(chosen or platformdirs.user_data_dir("dfi")).expanduser().resolve()


def prepare() -> None:
    """Create the folder, private to its owner. Call it before Django reads its settings."""
    os.umask(0o077)
    scratch = path() / "tmp"
    scratch.mkdir(parents=True, exist_ok=True)
    path().chmod(0o700)
    tempfile.tempdir = str(scratch)  # uploads pass through it, and are as private as the rest
    key = path() / "secret_key"
    if not key.exists():
        aside = scratch / secrets.token_hex(8)
        aside.write_text(secrets.token_urlsafe(50))
        aside.replace(key)


def secret_key() -> str:
    """The kept key. Commands that store nothing have no folder, and sign nothing."""
    key = path() / "secret_key"
    return key.read_text() if key.exists() else secrets.token_urlsafe(50)
