"""The commands and curl examples of release 0.1.0's README and docs, word for word."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests import photos
from tests.release import pinned
from tests.server.conftest import best, environment, until

pytestmark = [pytest.mark.server, pytest.mark.models]


@pytest.fixture
def shell(tmp_path, samples):
    """Run a line in a folder that holds the files which the examples name."""
    probe = photos.retaken(photos.astronaut())
    points = photos.sheet({"a.jpg": samples[0].points})
    files = {
        "portrait.jpg": photos.astronaut(),
        "photo.jpg": probe,
        "probe.jpg": probe,
        "b.txt": "words",
        "c.jpg": photos.nobody(),
        "people/017/a.jpg": photos.astronaut(),
        "people/018/a.jpg": photos.admiral(),
        "people.zip": photos.zipped({"Admiral/a.jpg": photos.admiral()}),
        "photos/a.jpg": photos.astronaut(),
        "photos/points.csv": points,
        "test-photos/a.jpg": photos.astronaut(),
        "test-photos/points.csv": points,
    }
    photos.written(tmp_path, files)
    photos.video(tmp_path, [probe] * 3)

    def shell(line, status=0, **variables):
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        done = subprocess.run(
            ["sh", "-ec", line],
            cwd=tmp_path,
            env=environment(tmp_path, PATH=path, **pinned.SETTINGS, **variables),
            capture_output=True,
            text=True,
            timeout=600,
        )
        assert done.returncode == status, line + done.stdout + done.stderr
        return done.stdout

    return shell


def json_lines(printed):
    return [json.loads(line) for line in printed.splitlines()]


def test_the_curl_examples(shell, start):
    site = start().sign_up()
    until(lambda: len(site.call("workers/")["workers"]) == 3)
    examples = re.findall(r"```sh\n(curl .*?)```", (pinned.FOLDER / "api.md").read_text(), re.S)
    answers = [shell(line, DFI=f"{site.url}/api/v1", TOKEN=site.token) for line in examples]
    enrolled, identified, imported, running, listed = map(json.loads, answers[:-1])
    assert [row["state"] for row in enrolled["enrolments"]] == ["enrolled"]
    assert best(identified["searches"][0])[:2] == ("match", "Astronaut")
    assert site.finished(imported)["state"] == "done"
    assert set(running) == {"count", "next", "previous", "results"}
    assert [subject["name"] for subject in listed["results"]] == ["Astronaut"]
    assert [subject["name"] for subject in site.call("subjects/")["results"]] == ["Admiral"]


def test_the_commands_on_photos(shell):
    assert "left_brow_outer" in shell("dfi keypoints photo.jpg")
    assert "017" in shell("dfi identify --gallery people/ photo.jpg")
    photo, clip = json_lines(
        shell("dfi identify --gallery people/ --top 3 --json photo.jpg clip.mp4")
    )
    (face,) = photo["faces"]
    assert set(face) >= {"box", "covered", "keypoints", "decision", "reason", "method"}
    assert set(face["keypoints"][0]) >= {"name", "x", "y", "hidden"}
    assert set(face["candidates"][0]) >= {"subject", "score", "tau"}
    assert (photo["file"], face["decision"], face["method"]) == ("photo.jpg", "match", "appearance")
    assert [candidate["subject"] for candidate in face["candidates"]] == ["017", "018"]
    assert "frame" in clip["faces"][0]
    assert json_lines(shell("dfi identify --gallery people/ --json b.txt c.jpg")) == [
        {"file": "b.txt", "error": "Not an image."},
        {"file": "c.jpg", "faces": [], "message": "No face found."},
    ]
    shell("dfi identify --gallery people/ b.txt", status=1)


def test_the_options_of_identify(shell):
    model = pinned.FOLDER / "keypoints.safetensors"
    options = f"--method star-net --detector viola-jones --burst --model '{model}'"
    (burst,) = json_lines(
        shell(f"dfi identify --gallery people/ --json {options} photo.jpg photo.jpg")
    )
    assert (burst["faces"][0]["method"], burst["faces"][0]["decision"]) == ("star-net", "review")


def test_the_commands_on_a_site(shell, tmp_path):
    pinned.data_folder(tmp_path / "data")
    (found,) = json_lines(shell("dfi identify --json photo.jpg"))
    assert found["faces"][0]["candidates"][0]["subject"] == "Astronaut"
    assert found["faces"][0]["decision"] == "match"  # from converted templates, before a re-index
    shell("dfi backup site.zip                        # while the site runs")
    assert "Looks like another subject" in shell('dfi enrol people --purpose "Door access"')
    assert "Data set 3, photos: 1 image" in shell("dfi dataset import photos")
    shell("DFI_DATA_DIR=new-folder dfi restore site.zip")
    assert len(list(tmp_path.glob("new-folder/files/photos/*/*"))) == 2
    assert "no issues" in shell("dfi check --deploy", DFI_URL="https://dfi.example.org")


@pytest.mark.training
def test_the_commands_that_train_and_evaluate(shell, tmp_path):
    train = "dfi train photos/ --recipe fine-tune --minutes 5 --out runs/mine   # again to resume"
    shell(train.replace("--minutes 5", "--minutes 0.02"))
    assert "NME" in shell("dfi evaluate test-photos/ --model runs/mine/model.safetensors")


@pytest.mark.parametrize(
    ("command", "options"),
    [
        ("dfi serve", "--host --port --no-workers"),
        ("dfi worker", "--queue"),
        ("dfi changepassword", "username"),
        ("dfi train", "--name --start-from"),
        ("dfi calibrate", "--out --first-half --model"),
        ("dfi reproduce", "--out"),
        ("python -m training.engine", "train evaluate calibrate reproduce"),
    ],
)
def test_what_is_too_long_to_run_here_keeps_its_options(shell, command, options):
    offered = re.findall(r"[\w-]+", shell(f"{command} --help"))
    assert set(options.split()) <= set(offered)
