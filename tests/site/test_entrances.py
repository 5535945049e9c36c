"""One portrait, saved in every way that people do, through every way in."""

import json
from functools import cache

import cv2
import numpy as np
import pytest
from django.core.management import call_command
from PIL import Image

from dfi.keypoints.points import eye_span
from identification.models import Enrolment, Search
from identification.services import imports
from tests import photos
from tests.photos import STORED, encoded, stored_turned
from tests.site.conftest import CONSENT, work

pytestmark = pytest.mark.shared
PORTRAIT = photos.astronaut()[:330, 30:410]
HUGE, TIMES = "50 megapixels.jpg", 20


@cache
def variants():
    image = Image.fromarray(PORTRAIT)
    grey = np.asarray(image.convert("L"))
    cut_out = np.dstack([PORTRAIT, np.zeros_like(grey)])
    cut_out[20:230, 70:260, 3] = 255
    return {
        "clean.jpg": encoded(image, quality=95),
        **{f"turned {n}.jpg": stored_turned(PORTRAIT, n) for n in STORED},
        **{f"turned.{kind}": stored_turned(PORTRAIT, 6, kind) for kind in ("HEIF", "AVIF", "TIFF")},
        **{f"plain.{kind}": encoded(image, kind) for kind in ("PNG", "WEBP", "BMP")},
        "cmyk.jpg": encoded(image.convert("CMYK"), quality=95),
        "grey.jpg": encoded(grey, quality=95),
        "deep grey.tif": encoded(grey.astype(np.uint16) * 257, "TIFF"),
        "deep.png": cv2.imencode(".png", PORTRAIT[..., ::-1].astype(np.uint16) * 257)[1].tobytes(),
        "palette.png": encoded(image.quantize(), "PNG"),
        "transparent.png": encoded(cut_out, "PNG"),
        "really a png.jpg": encoded(image, "PNG", compress_level=1),
        "no extension": encoded(image, quality=94),
        "李娜 Ж نور.jpg": encoded(image, quality=93),
        HUGE: encoded(cv2.resize(PORTRAIT, None, fx=TIMES, fy=TIMES)),
    }


def uploads():
    return [photos.upload(data, name) for name, data in variants().items()]


def searched():
    work()
    faces = {search.file: search.faces.get() for search in Search.objects.all()}
    return {name: (face.subject.name, face.point_array) for name, face in faces.items()}


def form(client, **_):
    client.post("/", {"photos": uploads(), "method": "appearance"})
    return searched()


def api(client, **_):
    client.post("/api/v1/identify/", {"photos": uploads()})
    return searched()


def command(tmp_path, capsys, **_):
    paths = photos.written(tmp_path, variants()).iterdir()
    call_command("identify", "--json", *paths)
    found = {}
    for line in map(json.loads, capsys.readouterr().out.splitlines()):
        (face,) = line["faces"]
        assert face["decision"] == "match"
        points = np.array([[point["x"], point["y"]] for point in face["keypoints"]])
        found[line["file"].rpartition("/")[2]] = face["candidates"][0]["subject"], points
    return found


def data_set(imported, **_):
    """A data set finds points, and names nobody."""
    return {image.name: (None, image.point_array) for image in imported(variants()).images.all()}


def people_zip(admin, clean, **_):
    """Each is told to be somebody else's face. Its points are in a cut-out of the photo."""
    archive = photos.zipped({f"Another/{name}": data for name, data in variants().items()})
    job = imports.start(admin, photos.upload(archive), CONSENT)
    work()
    found = {}
    for row in Enrolment.objects.filter(job=job):
        points, name = row.face_choices[0].point_array, row.file.removeprefix("Another/")
        placed = (points - points.mean(axis=0)) * clean.std(axis=0).sum() / points.std(axis=0).sum()
        found[name] = (
            row.resembles.name,
            (placed + clean.mean(axis=0)) * (TIMES if name == HUGE else 1),
        )
    return found


@pytest.mark.parametrize("entrance", [form, api, command, data_set, people_zip])
def test_every_variant_gives_the_same_person_and_points(
    zoo, enrol, entrance, pipeline, client, admin, imported, tmp_path, capsys
):
    enrol("Admiral", photos.admiral())
    enrol("Astronaut", photos.retaken(photos.astronaut()))
    clean = pipeline.faces(PORTRAIT)[0].points
    found = entrance(
        client=client, admin=admin, imported=imported, tmp_path=tmp_path, capsys=capsys, clean=clean
    )
    assert set(found) == set(variants())
    for name, (person, points) in found.items():
        points = (points + 0.5) / TIMES - 0.5 if name == HUGE else points
        if entrance is not data_set:
            assert person == "Astronaut", name
        assert np.linalg.norm(points - clean, axis=1).mean() < 0.015 * eye_span(clean), name
