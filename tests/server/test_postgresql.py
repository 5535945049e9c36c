"""Races and erasure on PostgreSQL. Each needs Django set up on it, and so a process of its own."""

import os
import subprocess
import sys

import pytest

from tests.photos import ROOT
from tests.server.servers import Postgres

pytestmark = [pytest.mark.cluster, pytest.mark.server, pytest.mark.erasure]


def test_the_races_and_the_rewriting_of_tables():
    with Postgres() as database:
        environment = {
            "TEST_DATABASE_URL": database.settings["DFI_DATABASE_URL"],
            "TEST_DATABASE_FOLDER": str(database.folder / "data"),
        }
        files = "tests/site/test_races.py", "tests/site/on_postgresql.py"
        command = [sys.executable, "-m", "pytest", "--ds=tests.postgresql_settings", "-q", *files]
        result = subprocess.run(
            command, cwd=ROOT, env=os.environ | environment, capture_output=True, text=True
        )
    assert result.returncode == 0, result.stdout
