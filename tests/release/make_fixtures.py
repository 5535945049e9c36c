"""Make this folder's fixtures with release 0.1.0, from the two public-domain portraits.

They pin what users have stored, so they are never made again with later code. This is how they
were made, in an environment with that release's dependencies and DFI_MODEL_DIR set:

    python tests/release/make_fixtures.py FOLDER_WITH_THE_RELEASES_SOURCE
"""

import io
import json
import os
import re
import sqlite3
import subprocess
import sys
import tempfile
import time
import zipfile
from contextlib import closing
from pathlib import Path

import requests
from matplotlib import cbook
from PIL import Image, ImageOps
from skimage import data

OUT = Path(__file__).resolve().parent / "0.1.0"
PASSWORD = "a long enough password"
LISTS = """subjects galleries photos enrolments searches datasets images runs evaluations studies
    models users tokens audit jobs"""


def jpeg(image):
    buffer = io.BytesIO()
    image.save(buffer, "JPEG", quality=80)
    return buffer.getvalue()


def zipped(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def retaken(image, angle):
    return jpeg(ImageOps.mirror(image).rotate(angle, Image.BICUBIC))


def until(condition):
    deadline = time.monotonic() + 600
    while not (value := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.3)
    return value


ASTRONAUT = Image.fromarray(data.astronaut()).crop((90, 0, 370, 280))
ADMIRAL = Image.open(cbook.get_sample_data("grace_hopper.jpg")).crop((0, 0, 512, 512))
ADMIRAL = ADMIRAL.resize(ASTRONAUT.size)
BOTH = Image.new("RGB", (560, 280))
BOTH.paste(ASTRONAUT, (0, 0))
BOTH.paste(ADMIRAL, (280, 0))


class Release:
    """The release's command, and the API of its running site."""

    def __init__(self, source, folder):
        self.source = source
        self.variables = os.environ | {"PYTHONPATH": str(source), "DFI_DATA_DIR": str(folder)}

    def launch(self, *arguments):
        command = [sys.executable, "-m", "dfi_web", *map(str, arguments)]
        return subprocess.Popen(
            command, cwd=self.source, env=self.variables, stdout=subprocess.PIPE, text=True
        )

    def sign_up(self, web):
        self.url = re.search(r"http://[\d.:]+", web.stdout.readline())[0]
        web.stdout.readline()
        browser = requests.Session()

        def post(url, **fields):
            browser.get(url)
            return browser.post(url, fields | {"csrfmiddlewaretoken": browser.cookies["csrftoken"]})

        post(web.stdout.readline().strip(), username="admin", password=PASSWORD, again=PASSWORD)
        page = post(f"{self.url}/account/", name="Tests").text
        self.token = re.search(r'id="secret">(\w+)', page)[1]

    def call(self, method, path, /, files=None, **fields):
        response = requests.request(
            method,
            f"{self.url}/api/v1/{path}",
            headers={"Authorization": f"Bearer {self.token}"},
            **({"data": fields, "files": files} if files else {"json": fields}),
        )
        assert response.ok, (path, response.text)
        return response.json() if response.content else None

    def finish(self, method, path, /, files=None, **fields):
        """Call the API, and wait for every job."""
        answer = self.call(method, path, files, **fields)
        until(lambda: all(job["ended"] for job in self.call("GET", "jobs/")["results"]))
        assert not self.call("GET", "jobs/?state=failed")["results"]
        return answer


def add_subjects(site):
    """Two enrolled, one withdrawn, one erased with the highest number, and two open questions."""
    site.call("POST", "users/", username="viewer", role="viewer", password=PASSWORD)
    site.call("POST", "galleries/", name="Crew")
    consent = {"consent_purpose": "Door access", "may_train": True}
    portrait = {"photos": ("portrait.jpg", jpeg(ASTRONAUT))}
    site.finish(
        "POST",
        "enrol/",
        portrait,
        name="Astronaut",
        galleries=1,
        consent_until="2999-12-31",
        **consent,
    )
    people = {
        "017/a.jpg": jpeg(ADMIRAL),
        "017/words.txt": "words",
        "names.csv": "folder,name,notes\n017,Ádmiral 提督,Night shift\n",
    }
    site.finish("POST", "import/", {"archive": ("people.zip", zipped(people))}, **consent)
    site.finish("POST", "subjects/1/photos/", {"photos": ("both.jpg", jpeg(BOTH))})
    site.finish(
        "POST", "enrol/", {"photos": ("twin.jpg", retaken(ADMIRAL, 5))}, name="Twin", **consent
    )
    site.call("POST", "subjects/", name="Withdrawn", **consent)
    site.call("DELETE", "subjects/4/consent/")
    site.call("POST", "subjects/", name="Erased", **consent)
    site.call("DELETE", "subjects/5/")


def add_searches(site):
    probes = [
        ("photos", ("probe.jpg", retaken(ASTRONAUT, 7))),
        ("photos", ("both.jpg", jpeg(BOTH))),
        ("photos", ("words.txt", "words")),
    ]
    site.finish("POST", "identify/", probes)
    site.call("PATCH", "candidates/1/", verdict="confirmed")
    site.finish("POST", "identify/", probes[:1], method="star-net", gallery=1)
    site.finish("POST", "compare/", {"first": jpeg(ASTRONAUT), "second": jpeg(ADMIRAL)})


def add_training(site):
    """Data sets, a finished run, a cancelled one with its checkpoint, and results of each kind."""
    files = {}
    for number in range(6):
        portrait = (ASTRONAUT, ADMIRAL)[number % 2]
        files[f"people/{number}/a.jpg"] = retaken(portrait, number)
        files[f"people/{number}/b.jpg"] = jpeg(portrait.rotate(-number, Image.BICUBIC))
    site.finish(
        "POST",
        "datasets/import/",
        {"archive": ("Portraits.zip", zipped(files))},
        licence="Public domain.",
    )
    for image in site.call("GET", "images/")["results"]:  # the model's own points, confirmed
        points = [[point["x"], point["y"]] for point in image["keypoints"]]
        site.call("POST", f"images/{image['id']}/points/", points=points, hidden=[False] * 14)
    site.call("POST", "datasets/1/split/")
    site.call("POST", "datasets/from-gallery/", name="Enrolled")

    tiny = {"dataset": 1, "recipe": "spatialnet", "width": 0.03, "batch": 2}
    site.finish("POST", "runs/", epochs=1, **tiny)
    job = site.call("POST", "runs/", epochs=12, **tiny)["job"]["id"]
    until(lambda: site.call("GET", f"jobs/{job}/")["progress"] > 0.5)
    site.finish("POST", f"jobs/{job}/cancel/")
    site.finish("POST", "models/2/onnx/")
    site.finish("POST", "evaluations/", model=1, dataset=1, split="")
    site.finish("POST", "studies/", dataset=1, per_disguise=1)


def queue_jobs(site):
    """With no worker left, these wait with their uploads."""
    site.call("POST", "identify/", {"photos": ("waiting.jpg", retaken(ADMIRAL, -6))}, wait=0)
    site.call("POST", "subjects/1/photos/", {"photos": ("waiting.txt", "words")}, wait=0)


def use_site(site):
    """Fill the site, and return what its API then lists."""
    with site.launch("serve", "--port", "0", "--no-workers") as web:
        try:
            site.sign_up(web)
            with site.launch("worker") as workers:
                try:
                    add_subjects(site)
                    add_searches(site)
                    add_training(site)
                finally:
                    workers.kill()  # as in a power cut, which leaves their rows
            time.sleep(2)
            queue_jobs(site)
            lists = {name: site.call("GET", f"{name}/?page_size=500") for name in LISTS.split()}
            return json.loads(json.dumps(lists).replace(site.url, ""))
        finally:
            web.terminate()


def pack(path, files, model):
    """Zip files without the shipped model, and return the name that it had."""
    (model_name,) = [name for name, content in files.items() if content == model]
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            if name != model_name:
                archive.writestr(name, content)
    return model_name


def main(source, scratch):
    folder = scratch / "data"
    site = Release(source, folder)
    lists = use_site(site)
    with closing(sqlite3.connect(folder / "dfi.sqlite3", isolation_level=None)) as database:
        # The only change made behind the release's back: this machine's name is taken out.
        database.execute("update jobs_job set worker = 'host:1' where worker != ''")
        database.execute("update jobs_worker set name = 'host:' || rowid")
        database.execute("vacuum")
    with closing(sqlite3.connect(folder / "broker.sqlite3", isolation_level=None)) as broker:
        broker.execute("delete from kombu_message where not visible")
        broker.execute("vacuum")
    stored = {
        str(path.relative_to(folder)): path.read_bytes()
        for path in sorted(folder.rglob("*"))
        if path.is_file() and not path.is_relative_to(folder / "tmp")
    }
    assert site.launch("backup", scratch / "backup.zip").wait() == 0
    with zipfile.ZipFile(scratch / "backup.zip") as archive:
        backed_up = {name: archive.read(name) for name in archive.namelist()}

    OUT.mkdir(exist_ok=True)
    model = (source / "identification/vision/weights/keypoints.safetensors").read_bytes()
    (OUT / "keypoints.safetensors").write_bytes(model)
    model_name = pack(OUT / "data.zip", stored, model)
    assert pack(OUT / "backup.zip", backed_up, model) == model_name
    facts = {"token": site.token, "model_name": model_name, "lists": lists}
    (OUT / "site.json").write_text(json.dumps(facts, ensure_ascii=False) + "\n", "utf-8")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1]).resolve(), Path(scratch))
