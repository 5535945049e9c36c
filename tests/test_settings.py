"""Settings as a new process reads them from its environment."""

import json
import os
import subprocess
import sys

import pytest


def read(name, **variables):
    script = f"import json, dfi_web.settings as s; print(json.dumps(s.{name}))"
    command = [sys.executable, "-c", script]
    return subprocess.run(command, env=os.environ | variables, capture_output=True, text=True)


def test_a_database_url_gives_every_part_of_the_connection():
    url = "postgresql://dfi:p%40ss+word@database:5433/faces?sslmode=require"
    database = json.loads(read("DATABASES['default']", DFI_DATABASE_URL=url).stdout)
    assert {
        "ENGINE": "django.db.backends.postgresql",
        "USER": "dfi",
        "PASSWORD": "p@ss+word",
        "HOST": "database",
        "PORT": 5433,
        "NAME": "faces",
        "OPTIONS": {"sslmode": "require"},
    }.items() <= database.items()


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("DFI_DATABASE_URL", "mysql://dfi:hunter2@database/dfi"),
        ("DFI_DATABASE_URL", "postgres://dfi:hunter2/@database/dfi"),
        ("DFI_DATABASE_URL", "postgres://dfi:12/hunter2@database/dfi"),
        ("DFI_DATABASE_URL", "postgres://dfi:/hunter2@database/dfi"),
        ("DFI_DATABASE_URL", "postgres://dfi:12?hunter2@database/dfi"),
        ("DFI_BROKER_URL", "redis://:12#hunter2@broker/0"),
        ("DFI_TIME_ZONE", "Europe/Londn"),
        ("DFI_TIME_ZONE", "Europe"),
        ("DFI_TRUSTED_PROXIES", "proxy"),
        ("DFI_SECRET_KEY", "hunter2"),
    ],
)
def test_a_bad_value_is_refused_by_name_and_not_printed(name, value):
    refusal = read("DEBUG", **{name: value}).stderr
    assert f"{name} must be" in refusal
    assert "hunter2" not in refusal
