import io
import json
import zipfile
from datetime import timedelta
from pathlib import Path

import pytest
from django.db import connection
from django.utils import timezone

from accounts.models import Event
from dfi.pipeline import Pipeline
from dfi_web.ops import housekeeping
from identification.models import Enrolment, Photo, Search, StoredCandidate, StoredTemplate, Subject
from identification.services import erasure, imports, reviews, subjects
from tests import photos
from tests.site.conftest import CONSENT, ranked, stored_files, work
from training.models import DatasetImage, Preview
from training.services import datasets, runs

pytestmark = pytest.mark.erasure
NAME = "Name that must go"


def database_bytes():
    path = Path(connection.settings_dict["NAME"])
    return b"".join(file.read_bytes() for file in path.parent.glob(f"{path.name}*"))


@pytest.mark.models
@pytest.mark.parametrize("route", ["page", "api"])
def test_nothing_of_an_erased_subject_is_left(
    zoo, enrol, search, admin, client, settings, index_cache, route
):
    subject = enrol(NAME, photos.astronaut())
    other = enrol("Other", photos.admiral())
    matched = search(photos.retaken(photos.astronaut()))
    unrelated = search(photos.retaken(photos.admiral()))
    assert matched.faces.get().subject == subject
    confirmed = search(photos.retaken(photos.astronaut()), method="star-net")
    reviews.judge(admin, confirmed.faces.get().candidates.get(subject=subject), "confirmed")
    dataset = datasets.from_gallery(admin, "Ours")
    datasets.resplit(admin, dataset, 0, 0, 0)
    runs.launch(admin, dataset, "coordinatenet", epochs=2, batch=2)
    work()
    assert Preview.objects.count() == 2
    photo, vectors = (
        subject.photos.get(),
        bytes(StoredTemplate.objects.get(photo__subject=subject).vectors),
    )
    traces = [
        NAME.encode(),
        NAME.lower().encode(),
        vectors[:64],
        str(photo.points[0][0]).encode(),
        photo.sha256.encode(),
    ]
    files = {photo.image.name, matched.image.name, confirmed.image.name}
    assert all(trace in database_bytes() for trace in traces)
    assert files <= stored_files(settings)
    held = index_cache.current().matcher()
    assert subject.pk in held

    if route == "page":
        client.post(f"/subjects/{subject.pk}/erase/")
    else:
        client.delete(f"/api/v1/subjects/{subject.pk}/")

    assert [trace for trace in traces if trace in database_bytes()] == []
    assert stored_files(settings) == housekeeping.stored_names()
    assert not files & stored_files(settings)
    assert list(Search.objects.all()) == [unrelated]
    assert [row.subject for row in (*Photo.objects.all(), *StoredCandidate.objects.all())] == [
        other,
        other,
    ]
    assert (DatasetImage.objects.count(), Preview.objects.count()) == (1, 1)
    index_cache.current().sync()
    assert (subject.pk in held, len(held)) == (False, 1)
    assert not any(array[1:].any() for array in held.table.columns.values())
    assert Event.objects.filter(action="erased", detail=f"subject {subject.pk}").exists()


def test_a_subject_erased_during_a_search_is_not_in_its_result(enrol, search, admin, monkeypatch):
    doomed = [enrol(NAME, photos.astronaut())]
    enrol("Other", photos.admiral())
    identify = Pipeline.identify

    def identify_then_erase(*arguments):
        result = identify(*arguments)
        while doomed:
            erasure.erase_subject(admin, doomed.pop())
        return result

    monkeypatch.setattr(Pipeline, "identify", identify_then_erase)
    assert ranked(search(photos.astronaut())) == ["Other"]


def test_probes_expire_with_their_files(enrol, search, settings):
    enrol("Astronaut", photos.astronaut())
    old, recent = search(photos.astronaut()), search(photos.admiral())
    for row, days in ((old, 31), (recent, 29)):
        Search.objects.filter(pk=row.pk).update(created=timezone.now() - timedelta(days))
    erasure.expire()
    assert list(Search.objects.all()) == [recent]
    assert {name for name in stored_files(settings) if name.startswith("probes")} == {
        recent.image.name
    }


def test_only_those_who_agree_to_training_are_trained_on(enrol, admin):
    willing = enrol("Willing", photos.astronaut())
    enrol("Unwilling", photos.admiral(), consent=subjects.Consent("Door access"))
    dataset = datasets.from_gallery(admin, "Ours")
    assert [image.photo.subject for image in dataset.images.permitted()] == [willing]
    subjects.record_consent(admin, willing, subjects.Consent("Door access"))
    assert not dataset.images.permitted().exists()


def test_one_subjects_data_can_be_exported(enrol, client):
    subject = enrol(NAME, photos.astronaut())
    archive = zipfile.ZipFile(io.BytesIO(client.get(f"/subjects/{subject.pk}/export.zip").content))
    record = json.loads(archive.read("subject.json"))
    assert (record["name"], record["consent"]["purpose"]) == (NAME, "Door access")
    assert (
        archive.read(f"photos/{record['photos'][0]['id']}.jpg") == subject.photos.get().image.read()
    )
    assert list(Event.objects.values_list("action", flat=True)) == ["exported", "enrolled"]


def test_a_name_leaves_refused_rows_job_errors_and_previews(enrol, admin, settings):
    def start(files, **options):
        return imports.start(admin, photos.upload(photos.zipped(files)), CONSENT, **options)

    start({f"{NAME}/cv.txt": "words", f"{NAME.upper()}.jpg": "stray", "Other/a.txt": "words"})
    start({f"../{NAME}/a.jpg": "escapes"})
    work()
    start({"Former.jpg": "stray", "Other/a.txt": "words"})
    subject = subjects.change(admin, enrol("Former", photos.astronaut()), NAME)
    start({f"{NAME}/a.jpg": photos.admiral()}, preview=True)
    work()
    erasure.erase_subject(admin, subject)
    assert NAME.lower().encode() not in database_bytes().lower()
    assert {row.file for row in Enrolment.objects.all()} == {"(erased)", "Other/a.txt"}
    assert {name.split("/")[0] for name in stored_files(settings)} == {"models"}


def test_an_open_review_in_which_they_came_first_goes_with_them(enrol, search, admin):
    subject = enrol(NAME, photos.astronaut())
    enrol("Other", photos.admiral())
    search(photos.astronaut(), method="star-net")
    came_second = search(photos.admiral(), method="star-net")
    rejected = search(photos.astronaut(), method="star-net")
    reviews.judge(admin, rejected.faces.get().candidates.get(subject=subject), "rejected")
    erasure.erase_subject(admin, subject)
    assert set(Search.objects.all()) == {came_second, rejected}


def test_anothers_photo_that_looks_like_them_still_awaits_its_answer(enrol, admin, client):
    subject = enrol(NAME, photos.astronaut())
    other = enrol("Other", photos.astronaut())
    erasure.erase_subject(admin, subject)
    assert "since been erased" in client.get("/subjects/questions/").text
    client.post(f"/enrolments/{other.enrolments.get().pk}/answer/", {"face": 0})
    assert other.photos.count() == 1


@pytest.mark.parametrize("address", ["/subjects/new/", "/api/v1/enrol/"])
def test_enrolling_an_erased_id_anew_must_be_confirmed(admin, client, address):
    def post(**more):
        fields = {"name": "New", "external_id": "e7", "consent_purpose": "x", **more}
        return client.post(address, {**fields, "photos": photos.upload(photos.astronaut())})

    erasure.erase_subject(admin, subjects.create(admin, NAME, CONSENT, external_id="E7"))
    assert "Someone with this ID was erased" in post().text
    assert not Subject.objects.exists()
    post(anew=True)
    assert Subject.objects.get().external_id == "e7"


def test_without_an_id_the_page_asks_about_an_erased_name_and_the_api_enrols_it(admin, client):
    erasure.erase_subject(admin, subjects.create(admin, NAME, CONSENT))
    fields = {"name": NAME, "consent_purpose": "x"}
    page = client.post("/subjects/new/", {**fields, "photos": photos.upload(b"")})
    assert 'type="checkbox" name="anew"' in page.text
    assert client.post("/api/v1/subjects/", fields).status_code == 201
