"""Nothing is uploaded to storage during a transaction, and nothing unused stays there."""

import errno
import traceback

import pytest
from django.core.files.base import ContentFile
from django.db import OperationalError, connection, transaction

from accounts.models import Role
from dfi.keypoints import cards
from dfi_web.common import storage
from dfi_web.common.storage import SyncedStorage
from dfi_web.jobs import services as jobs
from dfi_web.jobs.models import Attachment, Job, Queue, State
from identification import serving
from identification.models import EnrolmentState, Import, Index, ModelVersion, Subject
from identification.services import enrolment, erasure, imports, reviews, uploads
from identification.serving import calibrating, pipelines
from tests import photos
from tests.site.conftest import CONSENT, client_of, stored_files, user_with, work
from training.models import OnnxExport
from training.services import datasets, runs, versions


@pytest.fixture(autouse=True)
def saved(site, settings, monkeypatch):
    """The folders saved to. A save in a transaction, or a file without a row, fails the test."""
    save, folders, offences = SyncedStorage.save, [], []

    def save_and_note(self, name, *arguments, **options):
        folders.append(name.partition("/")[0])
        if connection.in_atomic_block:  # noted and not raised, since a job would catch it
            offences.append("".join(traceback.format_stack(limit=10)))
        return save(self, name, *arguments, **options)

    monkeypatch.setattr(SyncedStorage, "save", save_and_note)
    serving.current()  # a new site stores the shipped model
    folders.clear()
    yield folders
    assert not offences, offences[0]
    assert stored_files(settings) == {one.name for one in storage.references()}


def finish_jobs():
    work()
    assert set(Job.objects.values_list("state", "error")) == {(State.DONE, "")}


def portrait():
    return photos.upload(photos.astronaut())


def test_enrolling_by_the_api_with_a_key_and_by_the_page(client, saved):
    fields = {"name": "Eileen", "photos": portrait(), "consent_purpose": "Door access"}
    answer = client.post("/api/v1/enrol/", fields, headers={"Idempotency-Key": "one"})
    assert answer.status_code == 200
    more = [portrait(), photos.upload(photos.both()), photos.upload(b"no photo")]
    client.post(Subject.objects.get().get_absolute_url(), {"photos": more})
    finish_jobs()
    assert sorted(saved) == ["photos"] * 2 + ["questions"] + ["uploads"] * 4


def test_answering_a_question(admin, enrol, saved):
    question = enrol("Eileen", photos.both()).enrolments.get()
    enrolment.answer(admin, question, 0)
    finish_jobs()
    question.refresh_from_db()
    assert (question.state, saved) == (EnrolmentState.ENROLLED, ["uploads", "questions", "photos"])


def test_adding_a_confirmed_probe(admin, enrol, search, saved):
    enrol("Eileen", photos.astronaut())
    candidate = search(photos.retaken(photos.astronaut())).faces.get().candidates.get()
    reviews.judge(admin, candidate, "confirmed")
    saved.clear()
    reviews.add_to_photos(admin, candidate)
    finish_jobs()
    assert saved == ["questions", "photos"]


def test_searching_verifying_comparing_and_detecting(client, enrol, saved):
    subject = enrol("Eileen", photos.astronaut())
    saved.clear()
    client.post("/", {"photos": portrait(), "method": "appearance"})
    client.post("/api/v1/identify/", {"photos": [portrait(), portrait()], "burst": True})
    client.post("/api/v1/verify/", {"photo": portrait(), "subject": subject.pk})
    client.post("/api/v1/compare/", {"first": portrait(), "second": portrait()})
    client.post("/api/v1/detect/", {"photo": portrait()})
    finish_jobs()
    assert sorted(saved) == ["probes"] * 3 + ["uploads"] * 7


def test_previewing_and_confirming_an_import(admin, saved):
    archive = photos.upload(photos.zipped({"Eileen/a.jpg": photos.astronaut()}), "people.zip")
    job = imports.start(admin, archive, CONSENT, preview=True)
    work()
    imports.confirm(admin, Import.objects.get(job=job))
    finish_jobs()
    assert saved == ["uploads", "uploads", "photos"]


def test_making_data_sets_and_training(admin, dataset, saved):
    datasets.build_disguised(admin, dataset, size=10)
    runs.launch(admin, dataset, "coordinatenet", epochs=1, batch=2)
    finish_jobs()
    assert set(saved) == {"uploads", "datasets", "checkpoints", "previews", "models"}


@pytest.mark.training
@pytest.mark.models
def test_uploading_exporting_and_activating_a_model(zoo, admin, monkeypatch):
    calibration = pipelines.in_service().calibration
    monkeypatch.setattr(calibrating, "assess", lambda *_: calibrating.Assessment(calibration, ""))
    for model_file in (photos.renamed_model("New"), photos.upload(cards.SHIPPED.read_bytes())):
        serving.upload(admin, model_file)
    finish_jobs()
    model = ModelVersion.objects.get(name="New")
    versions.export_onnx(admin, model)
    serving.activate(admin, model)
    finish_jobs()
    assert OnnxExport.objects.get().file
    assert Index.objects.get().calibration


def test_a_wrong_role_or_size_is_refused_before_anything_is_stored(admin, saved, monkeypatch):
    fields = {"name": "Eileen", "consent_purpose": "Door access"}
    viewer = client_of(user_with(Role.VIEWER))
    assert viewer.post("/api/v1/enrol/", {**fields, "photos": portrait()}).status_code == 403
    monkeypatch.setattr(uploads, "MAX_BYTES", 10)
    answer = client_of(admin).post("/api/v1/enrol/", {**fields, "photos": portrait()})
    assert (answer.status_code, "is larger than" in answer.text, saved) == (400, True, [])


def test_an_upload_that_is_refused_under_the_lock_is_deleted(client, enrol, saved):
    enrol("Eileen", photos.astronaut())
    saved.clear()
    fields = {"name": "Eileen", "photos": portrait(), "consent_purpose": "Door access"}
    assert (client.post("/api/v1/enrol/", fields).status_code, saved) == (400, ["uploads"])


def test_a_photo_is_deleted_if_its_subject_is_erased_while_it_is_stored(admin, monkeypatch):
    subject, _ = enrolment.enrol(admin, "Eileen", [portrait()], CONSENT)
    save = SyncedStorage.save

    def erase_and_save(*arguments):
        erasure.erase_subject(admin, subject)
        return save(*arguments)

    monkeypatch.setattr(SyncedStorage, "save", erase_and_save)
    work()
    assert [one.model for one in storage.references()] == [ModelVersion]


def test_a_full_disk_leaves_neither_the_earlier_files_nor_a_part_of_the_last(saved):
    class Cut(ContentFile):
        def chunks(self, chunk_size=None):
            yield b"half"
            raise OSError(errno.ENOSPC, "No space left on device")

    with pytest.raises(OSError, match="No space"), jobs.staged([ContentFile(b"whole"), Cut(b"")]):
        pass
    assert saved == ["uploads", "uploads"]


@pytest.mark.parametrize("committed", [False, True])
def test_after_an_error_a_file_stays_only_if_its_row_was_committed(admin, committed):
    def fail():
        raise OperationalError

    def attach_and_fail():
        with jobs.staged([ContentFile(b"upload")]) as (file,), transaction.atomic():
            transaction.on_commit(fail)
            jobs.attach(jobs.start(admin, "test", Queue.TRAIN), file)
            if not committed:
                fail()

    with pytest.raises(OperationalError):
        attach_and_fail()
    kept = [storage.read(one.file) for one in Attachment.objects.all()]
    assert kept == ([b"upload"] if committed else [])
