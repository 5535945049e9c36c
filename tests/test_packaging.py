"""What the wheel holds, and what the import contracts cover."""

import os
import subprocess
import sys
import tomllib

from tests import photos

RENDER = """
import django, dfi_web
from django.template.loader import get_template
from django.test import Client
django.setup()
page = Client(HTTP_HOST="localhost").get("/nowhere/")
style = Client(HTTP_HOST="localhost").get("/static/site.css")
assert page.status_code == 404 and "/static/site.css" in page.text, page.text
assert b":root" in b"".join(style.streaming_content)
print(dfi_web.__file__, get_template("base.html").origin.name, sep="\\n")
"""


def test_the_installed_wheel_renders_a_page_and_serves_its_style(installed_wheel, tmp_path):
    variables = {
        "PYTHONPATH": str(installed_wheel),
        "DJANGO_SETTINGS_MODULE": "dfi_web.settings",
        "DFI_DATA_DIR": str(tmp_path),
    }
    done = subprocess.run(
        [sys.executable, "-c", RENDER],
        cwd=tmp_path,
        env=os.environ | variables,
        capture_output=True,
        text=True,
    )
    assert done.stdout.splitlines() == [
        str(installed_wheel / "dfi_web/__init__.py"),
        str(installed_wheel / "dfi_web/templates/base.html"),
    ], done.stderr


def test_the_wheel_holds_every_template_and_static_file(installed_wheel):
    def names(folder):
        return {path.relative_to(folder) for path in folder.rglob("[!.]*") if path.is_file()}

    for folder in ("templates", "static"):
        assert names(installed_wheel / "dfi_web" / folder) == names(photos.ROOT / folder) != set()


def test_every_package_has_its_place_in_the_import_contracts():
    packages = {path.parent.name for path in photos.ROOT.glob("*/__init__.py")} - {"tests"}
    linter = tomllib.loads((photos.ROOT / "pyproject.toml").read_text())["tool"]["importlinter"]
    layers = linter["contracts"][0]["layers"]
    assert set(linter["root_packages"]) == packages
    assert {layer.split(".")[0] for layer in layers} == packages
