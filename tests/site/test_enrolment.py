import csv
import io
import unicodedata
import zipfile
from datetime import timedelta

import numpy as np
import pytest
from django.core.exceptions import ValidationError
from django.utils import timezone
from PIL import Image

from accounts.models import Event
from identification.files import zip_records
from identification.models import EnrolmentState, Subject
from identification.services import enrolment, imports, reviews, subjects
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


@pytest.mark.parametrize(
    "again",
    [unicodedata.normalize("NFD", " ZOË b"), "Zo\u200bë\u00a0B\ufeff", "\u202aZ\u00adoë B\u200d"],
)
def test_names_that_look_the_same_are_one(admin, again):
    subjects.create(admin, "Zoë  B", CONSENT)
    with pytest.raises(ValidationError, match="Zoë B already exists"):
        subjects.create(admin, again, CONSENT)


def test_an_id_is_one_subjects_whatever_its_case(admin, client):
    subjects.create(admin, "Ada", CONSENT, external_id="e 1")
    other = subjects.create(admin, "Bo", CONSENT)
    answer = client.patch(
        f"/api/v1/subjects/{other.pk}/", {"external_id": "E  1"}, "application/json"
    )
    assert list(answer.json()["error"]["fields"]) == ["external_id"]


def test_namesakes_without_ids_are_told_apart_by_number_while_there_are_two(admin, client):
    first = subjects.create(admin, "Kim", CONSENT)
    second = subjects.create(admin, "Kim", CONSENT, namesake=True)
    third = subjects.create(admin, "Lee", CONSENT)
    both = f"Kim (subject {first.pk}) or Kim (subject {second.pk})"
    assert both in client.post(f"/subjects/{third.pk}/merge/", {"into": "kim"}).text
    client.post(f"/subjects/{third.pk}/merge/", {"into": f"Kim (subject {second.pk})"})
    subjects.change(admin, second, "Kim Lee")
    assert [str(subject) for subject in Subject.objects.all()] == ["Kim", "Kim Lee"]


def by_page(client, subject, picture, **_):
    client.post(subject.get_absolute_url(), {"photos": photos.upload(picture)})


def by_api(client, subject, picture, **_):
    client.post(f"/api/v1/subjects/{subject.pk}/photos/", {"photos": photos.upload(picture)})


def by_import(admin, subject, picture, **_):
    imports.start(admin, photos.upload(photos.zipped({f"{subject}/a.jpg": picture})), CONSENT)


def by_confirmed_probe(admin, subject, picture, search, **_):
    candidate = search(picture).faces.get().candidates.get(subject=subject)
    reviews.judge(admin, candidate, "confirmed")
    enrolment.add_confirmed_probe(admin, candidate)


def by_choosing_a_face(admin, subject, **_):
    job = enrolment.add_photos(admin, subject, [photos.upload(photos.both())])
    work()
    row = job.enrolments.get()
    enrolment.answer(admin, row, int(np.argmax([face["box"][0] for face in row.faces])))


@pytest.mark.models
@pytest.mark.parametrize(
    "entrance", [by_page, by_api, by_import, by_confirmed_probe, by_choosing_a_face]
)
def test_a_photo_of_someone_else_is_held_at_every_entrance(
    zoo, enrol, search, admin, client, entrance
):
    subject = enrol("Astronaut", photos.astronaut())
    entrance(client=client, admin=admin, search=search, subject=subject, picture=photos.admiral())
    work()
    row = subject.enrolments.last()
    assert (row.state, subject.photos.count()) == (EnrolmentState.UNLIKE_SUBJECT, 1)
    page = client.get("/subjects/questions/").text
    assert row.image_url in page
    assert subject.photos.get().image_url in page
    client.post(f"/enrolments/{row.pk}/answer/", {"face": 0})
    assert subject.photos.count() == 2


@pytest.mark.models
def test_a_question_shows_both_people_and_its_merge_settles_it(zoo, enrol, client):
    kept = enrol("Kept", photos.astronaut(), external_id="7")
    twin = enrol("Twin", photos.retaken(photos.astronaut()))
    page = client.get("/subjects/questions/").text
    merge = f"/subjects/{twin.pk}/merge/?id={kept.pk}"
    assert kept.photos.get().image_url in page
    assert f'href="{merge}"' in page
    filled_in = client.get(merge).context["form"].initial
    assert filled_in == {"into": "Kept (7)"}
    client.post(merge, filled_in)
    work()
    assert [state for state, _ in outcomes(kept)] == ["enrolled", "enrolled"]


@pytest.mark.parametrize(
    "consent", [Consent(" "), Consent("x", consent_until=timezone.localdate() - timedelta(1))]
)
def test_nobody_is_enrolled_without_a_current_consent(admin, consent):
    with pytest.raises(ValidationError):
        enrolment.enrol(admin, "A", [photos.upload(photos.astronaut())], consent)
    assert not Subject.objects.exists()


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
    assert first.consent_purpose == "Door access; x"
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


def test_a_correction_that_rests_on_older_points_is_refused(enrol, client):
    photo = enrol("Astronaut", photos.astronaut()).photos.get()
    url = f"/api/v1/photos/{photo.pk}/"
    read = client.get(url).json()["revision"]

    def move_nose(by, revision):
        points = [[x + by * (n == 10), y] for n, (x, y) in enumerate(photo.points)]
        body = {"points": points, "hidden": photo.hidden, "revision": revision}
        return client.post(f"{url}points/", body, "application/json")

    first = move_nose(4, read).json()
    assert move_nose(4, read).status_code == 200  # sent twice, it changes nothing
    assert move_nose(-4, read).status_code == 409
    assert client.get(url).json() == first
    assert move_nose(-4, first["revision"]).status_code == 200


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
    (row,) = csv.DictReader(io.StringIO(client.get("/searches/results.csv").text))
    assert (row["best_candidate"], row["best_candidate_external_id"]) == ("Kim", "E1")
    for query in ("q=e2", "external_id=e2"):
        listed = client.get(f"/api/v1/subjects/?{query}").json()["results"]
        assert [one["external_id"] for one in listed] == ["E2"]


def test_changes_to_galleries_enter_the_audit_trail(admin):
    gallery = subjects.save_gallery(admin, "Crew")
    subject = subjects.create(admin, "Ada", CONSENT, galleries=[gallery])
    subjects.change(admin, subject, galleries=[])
    number = subjects.save_gallery(admin, "Staff", gallery).pk
    subjects.delete_gallery(admin, gallery)
    assert [event.detail for event in Event.objects.filter(action="gallery_changed")][::-1] == [
        f"gallery {number} created",
        f"subject {subject.pk} joined gallery {number}",
        f"subject {subject.pk} left gallery {number}",
        f"gallery {number} renamed",
        f"gallery {number} deleted",
    ]


def test_a_merge_moves_the_verifications_that_claimed_the_subject(enrol, admin, client):
    kept = enrol("Kept", photos.admiral())
    merged = enrol("Merged", photos.astronaut())
    fields = {"subject": merged.pk, "photo": photos.upload(photos.astronaut())}
    client.post("/api/v1/verify/", fields)
    subjects.merge(admin, merged, kept)
    assert kept.verifications.count() == 1
