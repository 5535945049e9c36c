import io
import unicodedata
import zipfile
from datetime import timedelta

import numpy as np
import pytest
from django.core.exceptions import ValidationError
from django.utils import timezone
from PIL import Image

from identification.files import zip_records
from identification.models import EnrolmentState, Photo, Subject
from identification.services import enrolment, subjects
from identification.services.subjects import Consent
from tests import photos
from tests.photos import stored_turned
from tests.site.conftest import CONSENT, ranked, stored_files, work


def outcomes(subject):
    return [(row.state, row.message) for row in subject.enrolments.all()]


def test_a_bad_file_is_told_why_and_the_rest_go_on(enrol):
    subject = enrol(
        "Astronaut", b"words", b"", photos.nobody(), photos.astronaut(), photos.astronaut()
    )
    assert outcomes(subject) == [
        (EnrolmentState.REFUSED, "Not an image."),
        (EnrolmentState.REFUSED, "Not an image."),
        (EnrolmentState.REFUSED, "No face found."),
        (EnrolmentState.ENROLLED, ""),
        (EnrolmentState.DUPLICATE, "This subject already has this photo."),
    ]


def test_a_stored_photo_is_an_upright_cut_out_with_no_metadata(enrol, search, client):
    turned = stored_turned(photos.astronaut(), 6)
    photo = enrol("Astronaut", turned).photos.get()
    assert photo.width < 256
    assert abs(photo.points[5][1] - photo.points[8][1]) < 5
    for row in (photo, search(turned)):
        assert not Image.open(io.BytesIO(client.get(row.image_url).getvalue())).getexif()


def test_of_several_faces_the_user_picks_one_and_only_that_is_kept(enrol, search, admin, settings):
    subject = enrol("Admiral", photos.both())
    row = subject.enrolments.get()
    assert (row.state, subject.photos.count()) == (EnrolmentState.WHICH_FACE, 0)
    enrolment.answer(admin, row, int(np.argmax([face["box"][0] for face in row.faces])))
    work()
    assert {name.split("/")[0] for name in stored_files(settings)} == {"photos", "models"}
    enrol("Astronaut", photos.astronaut())
    assert ranked(search(photos.admiral())) == ["Admiral", "Astronaut"]
    with pytest.raises(ValidationError, match="no open question"):
        enrolment.answer(admin, row, 0)


@pytest.mark.shared
@pytest.mark.parametrize(("face", "photos_after"), [(0, 1), (None, 0)])
def test_a_photo_that_looks_like_another_subject_waits_for_an_answer(
    zoo, enrol, admin, face, photos_after
):
    first = enrol("One", photos.london(1))
    second = enrol("Two", photos.london(1, "smiling"))
    row = second.enrolments.get()
    assert (row.state, row.resembles, second.photos.count()) == (
        EnrolmentState.LOOKS_LIKE_ANOTHER,
        first,
        0,
    )
    enrolment.answer(admin, row, face)
    work()
    assert second.photos.count() == photos_after


@pytest.mark.models
def test_a_copy_in_another_format_is_a_duplicate_and_a_poor_photo_is_explained(zoo, enrol):
    tiny = Image.fromarray(photos.retaken(photos.astronaut())).resize((110, 110), Image.LANCZOS)
    subject = enrol(
        "Astronaut", photos.astronaut(), photos.encoded(photos.astronaut(), "PNG"), tiny
    )
    assert [state for state, _ in outcomes(subject)] == [
        EnrolmentState.ENROLLED,
        EnrolmentState.DUPLICATE,
        EnrolmentState.ENROLLED,
    ]
    assert "too small" in outcomes(subject)[2][1]


@pytest.mark.shared
def test_a_smile_in_the_same_studio_is_no_duplicate(zoo, enrol):
    assert enrol("92", photos.london(92), photos.london(92, "smiling")).photos.count() == 2


def test_names_that_differ_only_in_case_spacing_or_unicode_form_are_one(admin):
    subjects.create(admin, "Zoë  B", CONSENT)
    with pytest.raises(ValidationError, match="Zoë B already exists"):
        subjects.create(admin, unicodedata.normalize("NFD", " ZOË b"), CONSENT)


@pytest.mark.parametrize(
    "consent", [Consent(" "), Consent("x", consent_until=timezone.localdate() - timedelta(1))]
)
def test_nobody_is_enrolled_without_a_current_consent(admin, consent):
    with pytest.raises(ValidationError):
        enrolment.enrol(admin, "A", [photos.upload(photos.astronaut())], consent)
    assert not Subject.objects.exists()


def test_an_import_reports_on_each_file_and_is_safe_to_repeat(admin, client):
    archive = photos.zipped(
        {
            "all/a/1.jpg": photos.astronaut(),
            "all/a/notes.txt": "words",
            "all/b/1.jpg": photos.admiral(),
            "all/people.csv": "folder,name,notes\na,The astronaut,Pilot",
        }
    )
    gallery = subjects.save_gallery(admin, "Crew")
    jobs = [
        enrolment.import_people(admin, photos.upload(archive), CONSENT, [gallery]) for _ in range(2)
    ]
    work()
    assert [[row.state for row in job.enrolments.all()] for job in jobs] == [
        ["enrolled", "refused", "enrolled"],
        ["duplicate", "refused", "duplicate"],
    ]
    assert list(gallery.subjects.values_list("name", "notes", "consent_recorded_by")) == [
        ("b", "", admin.username),
        ("The astronaut", "Pilot", admin.username),
    ]
    assert Photo.objects.count() == 2
    assert b"Not an image" in client.get(f"/subjects/import/{jobs[0].pk}/?state=refused").content


def test_an_import_of_something_else_fails_with_its_cause(admin):
    job = enrolment.import_people(admin, photos.upload(b"not a zip"), CONSENT)
    work()
    job.refresh_from_db()
    assert (job.state, job.error) == ("failed", "Not a zip file, or a damaged one.")


def test_an_import_records_the_days_of_its_consent(admin):
    today = timezone.localdate()
    consent = Consent("Door access", today - timedelta(2), today + timedelta(9))
    enrolment.import_people(admin, photos.upload(photos.zipped({"a/1.jpg": "words"})), consent)
    work()
    subject = Subject.objects.get()
    assert subject.consent_given == today - timedelta(2)
    assert subject.consent_until == today + timedelta(9)


@pytest.mark.parametrize("comment", [b"", b"Packed by hand"])
@pytest.mark.parametrize("zip64", [False, True])
def test_a_zips_directory_is_measured_from_its_end_record(monkeypatch, zip64, comment):
    if zip64:
        monkeypatch.setattr(zipfile, "ZIP_FILECOUNT_LIMIT", 1)
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        archive.comment = comment
        for name in "abc":
            archive.writestr(name, b"")
    if zip64:  # as in a large zip, the plain record's counts and length overflow
        counts = file.getvalue().rindex(b"PK\5\6") + 8
        file.getbuffer()[counts : counts + 8] = b"\xff" * 8
    assert zip_records.directory_sizes(file) == [zip_records.DirectorySize(3, 3 * 47)]


def test_merging_moves_photos_and_results_and_keeps_the_narrower_consent(enrol, search, admin):
    until = timezone.localdate() + timedelta(9)
    first = enrol("First", photos.astronaut())
    second = enrol(
        "Second", photos.retaken(photos.astronaut()), consent=Consent("x", consent_until=until)
    )
    earlier = search(photos.astronaut())
    subjects.merge(admin, second, first)
    first.refresh_from_db()
    assert (first.photos.count(), first.consent_until, first.may_train) == (2, until, False)
    assert ranked(earlier) == ranked(search(photos.retaken(photos.astronaut()))) == ["First"]


def test_corrected_points_are_used_at_once(enrol, search, client):
    photo = enrol("Astronaut", photos.astronaut()).photos.get()
    before = search(photos.astronaut()).faces.get().candidates.get().tau
    photo.points[10][0] += 9
    body = {"points": photo.points, "hidden": photo.hidden}
    assert client.post(f"/api/v1/photos/{photo.pk}/points/", body, "application/json").json()[
        "corrected"
    ]
    assert search(photos.astronaut()).faces.get().candidates.get().tau > before + 1


def test_namesakes_are_told_apart_by_their_ids_in_every_result(enrol, search, client):
    enrol("Kim", photos.astronaut(), external_id="E1")
    enrol("Kim", photos.admiral(), external_id="E2")
    found = search(photos.astronaut())
    answer = client.get(f"/api/v1/searches/{found.pk}/").json()["faces"][0]["candidates"]
    assert [(one["subject"], one["external_id"]) for one in answer] == [
        ("Kim", "E1"),
        ("Kim", "E2"),
    ]
    page = client.get(found.get_absolute_url()).text
    assert page.index("Kim (E1)") < page.index("Kim (E2)")
    assert client.get("/searches/results.csv").text.endswith(",E1\r\n")
    for query in ("q=e2", "external_id=e2"):
        listed = client.get(f"/api/v1/subjects/?{query}").json()["results"]
        assert [one["external_id"] for one in listed] == ["E2"]
