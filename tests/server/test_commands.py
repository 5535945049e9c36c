import json
import re
import shutil
import subprocess
import sys
import sysconfig
import venv

import pytest
import requests

from dfi.keypoints import cards
from dfi.keypoints.points import NAMES
from tests import photos
from tests.photos import sheet
from tests.server.conftest import run

pytestmark = [pytest.mark.server, pytest.mark.shared]


@pytest.fixture
def folder(tmp_path):
    files = {
        "people/astronaut/a.jpg": photos.astronaut(),
        "people/astronaut/notes.txt": "words",
        "people/[admiral]/a.jpg": photos.admiral(),
        "probe.jpg": photos.retaken(photos.astronaut()),
        "words.txt": "words",
        "cup.jpg": photos.nobody(),
    }
    return photos.written(tmp_path, files)


def lines(done):
    assert done.returncode == 0, done.stderr
    return [json.loads(line) for line in done.stdout.splitlines()]


def test_identify_prints_a_line_a_photo_in_order_and_stores_nothing(folder):
    before = set(folder.rglob("*"))
    done = run(
        folder,
        "identify",
        "--gallery",
        "people",
        "--top",
        "1",
        "--json",
        "words.txt",
        "cup.jpg",
        "lost.jpg",
        "probe.jpg",
    )
    words, cup, lost, probe = lines(done)
    assert words == {"file": "words.txt", "error": "Not an image."}
    assert cup == {"file": "cup.jpg", "faces": [], "message": "No face found."}
    assert lost["error"] == "No such file or directory."
    (face,) = probe["faces"]
    assert (face["decision"], [one["subject"] for one in face["candidates"]]) == (
        "match",
        ["astronaut"],
    )
    assert tuple(point["name"] for point in face["keypoints"]) == NAMES
    assert "notes.txt: Not an image." in done.stderr
    assert set(folder.rglob("*")) == before


def test_without_models_identify_falls_back_to_star_net_unless_told_not_to(folder):
    done = run(
        folder, "identify", "--gallery", "people", "people/[admiral]/a.jpg", DFI_MODEL_DIR=""
    )
    assert "star-net only" in done.stderr
    assert "Review" in done.stdout
    assert done.stdout.rindex("[admiral]") < done.stdout.index("astronaut")
    done = run(
        folder,
        "identify",
        "--gallery",
        "people",
        "--method",
        "appearance",
        "probe.jpg",
        DFI_MODEL_DIR="",
    )
    assert (done.returncode, done.stdout) == (1, "")
    assert "DFI_MODEL_DIR" in done.stderr


def test_keypoints_prints_a_table(folder):
    table = run(folder, "keypoints", "--detector", "viola-jones", "probe.jpg").stdout
    assert all(name in table for name in NAMES)


def test_a_bad_setting_is_named(folder):
    assert (
        run(folder, "keypoints", "probe.jpg", DFI_DEVICE="gpu").stderr
        == "dfi: DFI_DEVICE must be auto, cpu or cuda.\n"
    )


def test_commands_enrol_and_import_into_a_site_that_is_not_running(folder, start):
    start().sign_up().stop()
    assert (
        "Enrolled: 2; Not enrolled: 1"
        in run(folder, "enrol", "people", "--purpose", "Tests").stdout
    )
    (probe,) = lines(run(folder, "identify", "--json", "probe.jpg"))
    assert probe["faces"][0]["candidates"][0]["subject"] == "astronaut"
    report = run(folder, "dataset", "import", "people").stdout
    assert report == "Skipped astronaut/notes.txt: Not an image.\nData set 1, people: 2 images\n"


@pytest.mark.training
def test_the_engine_trains_and_evaluates_without_django(folder, samples):
    photos.written(folder, {"people/points.csv": sheet({"astronaut/a.jpg": samples[0].points})})
    script = (
        "import sys, runpy; sys.modules['django'] = None; runpy.run_module('training.engine', "
        "run_name='__main__')"
    )
    train = (
        "train",
        "people",
        "--out",
        "run",
        "--recipe",
        "fine-tune",
        "--batch",
        "2",
        "--epochs",
        "4",
    )
    assert "4.0 epochs" in run(folder, "-c", script, *train, command=sys.executable).stdout
    assert "other settings" in run(folder, *train, "--rate", "0.1").stderr
    (figures,) = lines(
        run(folder, "evaluate", "--json", "--model", "run/model.safetensors", "people")
    )
    assert figures["people"]["nme"] < 3


def copy_as_docker_does(target):
    """Copy what .dockerignore lets into the image."""
    target.mkdir()
    for name in re.findall(r"^!(.+)", (photos.ROOT / ".dockerignore").read_text(), re.MULTILINE):
        copy = shutil.copytree if (photos.ROOT / name).is_dir() else shutil.copy
        copy(photos.ROOT / name, target / name)
    return target


@pytest.mark.parametrize("source", ["docker's copy", "git", "editable"])
def test_installed_outside_the_checkout_it_serves_and_identifies(folder, start, source):
    copy = copy_as_docker_does(folder / "source")
    package = ["--editable", copy] if source == "editable" else [copy]
    if source == "git":
        shutil.copy(photos.ROOT / ".gitignore", copy)
        author = "-c user.name=t -c user.email=t@example.org"
        commit = f"git init -q && git add . && git {author} commit -qm t"
        subprocess.run(commit, shell=True, cwd=copy, check=True)
        package = [f"git+file://{copy}"]
    venv.create(folder / "env")
    pip = [sys.executable, "-m", "pip", "--quiet", "--python", folder / "env/bin/python"]
    subprocess.run([*pip, "install", "--no-deps", *package], check=True)
    if source != "editable":
        shutil.rmtree(copy)
    # The dependencies are borrowed by path, which leaves this checkout's editable install out.
    (next(folder.glob("env/lib/*/site-packages")) / "borrowed.pth").write_text(
        sysconfig.get_path("purelib")
    )
    dfi = str(folder / "env/bin/dfi")

    (probe,) = lines(
        run(
            folder,
            "identify",
            "--gallery",
            "people",
            "--json",
            "probe.jpg",
            command=dfi,
            PYTHONPATH="",
        )
    )
    assert probe["faces"][0]["decision"] == "match"
    site = start(command=(dfi, "serve", "--port", "0"), PYTHONPATH="").sign_up()
    assert ":root" in requests.get(f"{site.url}/static/site.css").text
    assert site.call("models/")["results"][0]["sha256"] == cards.shipped_digest()
    site.enrol("Astronaut", photos.astronaut())
    assert site.identify(photos.astronaut())["faces"][0]["decision"] == "match"
