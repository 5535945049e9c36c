"""One outcome for each face, and the people who decide it."""

import csv
import io
import json
import zipfile

import numpy as np
import pytest
from django.core.exceptions import ValidationError
from PIL import Image

from accounts.models import Event
from identification.models import ProbeFace, Search, Subject
from identification.services import erasure, reviews, search_exports, subjects
from tests import photos
from tests.site.conftest import client_of, user_with, work


@pytest.fixture
def two(enrol):
    return enrol("Astronaut", photos.astronaut()), enrol("Admiral", photos.admiral())


def now(face):
    return ProbeFace.objects.get(pk=face.pk)


def candidate(face, subject):
    return face.candidates.get(subject=subject)


def csv_rows(client):
    text = client.get("/searches/results.csv").content.decode("utf-8-sig")
    return list(csv.DictReader(io.StringIO(text)))


# The search's decision, the verdicts on its two candidates, the outcome, and whom that names.
OUTCOMES = [
    ("match", "", "", "matched", "Astronaut"),
    ("match", "", "rejected", "matched", "Astronaut"),
    ("match", "confirmed", "", "confirmed", "Astronaut"),
    ("match", "rejected", "", "rejected", None),
    ("match", "rejected", "confirmed", "confirmed", "Admiral"),
    ("match", "", "confirmed", "confirmed", "Admiral"),
    ("review", "", "", "needs_review", None),
    ("review", "rejected", "", "needs_review", None),
    ("review", "rejected", "rejected", "rejected", None),
    ("no_match", "", "", "no_match", None),
    ("no_match", "", "confirmed", "confirmed", "Admiral"),
]


def test_every_view_of_a_face_gives_one_outcome(two, search, client):
    found = search(photos.astronaut())
    for case in OUTCOMES:
        check_outcome(two, found, client, *case)


def check_outcome(two, found, client, decision, first, second, outcome, named):
    found.faces.update(decision=decision)
    face = found.faces.get()
    for subject, verdict in zip(two, (first, second), strict=True):
        face.candidates.filter(subject=subject).update(verdict=verdict)

    def listed(**query):
        return client.get("/api/v1/searches/", query).json()["results"]

    (shown,) = listed(outcome=outcome)[0]["faces"]
    assert (shown["outcome"], shown["subject"], shown["decision"]) == (outcome, named, decision)
    (row,) = csv_rows(client)
    assert (row["outcome"], row["subject"]) == (outcome, named or "")
    assert ProbeFace.objects.to_review().exists() == (outcome == "needs_review")
    page = client.get("/searches/").text
    for subject in two:
        exported = client.get(f"/subjects/{subject.pk}/export.zip").content
        record = json.loads(zipfile.ZipFile(io.BytesIO(exported)).read("subject.json"))
        sightings = record["named_in_searches"], listed(subject=subject.pk), listed(q=subject.name)
        assert [len(each) for each in sightings] == [subject.name == named] * 3
        assert (subject.name in page) == (subject.name == named)


def test_erasure_follows_the_outcome(two, search, admin, client):
    astronaut, admiral = two
    found = search(photos.astronaut(), reference="visit 9")
    found.faces.update(decision="match")
    face = found.faces.get()
    reviews.judge(admin, candidate(face, astronaut), "rejected")
    reviews.judge(admin, candidate(face, admiral), "confirmed")
    (row,) = csv_rows(client)
    columns = ("verdict", "subject_id", "rejected_ids", "search", "user", "reference", "reviewer")
    assert [row[name] for name in columns] == [
        *("confirmed", str(admiral.pk), str(astronaut.pk), str(found.pk)),
        *("administrator", "visit 9", "administrator"),
    ]
    assert row["time"] == found.created.isoformat(timespec="seconds")
    erasure.erase_subject(admin, astronaut)
    assert now(face).subject == admiral
    erasure.erase_subject(admin, admiral)
    assert not Search.objects.exists()


@pytest.mark.parametrize("enrolled_by_then", [True, False])
@pytest.mark.parametrize("how", ["undo", "reject", "confirm another"])
def test_a_photo_added_on_a_confirmation_goes_with_it(two, search, admin, how, enrolled_by_then):
    astronaut, admiral = two
    own = astronaut.photos.get()
    face = search(photos.retaken(photos.astronaut())).faces.get()
    reviews.decide(admin, face, candidate(face, astronaut).pk, revision=0)
    reviews.add_to_photos(admin, candidate(face, astronaut))
    if enrolled_by_then:
        work()
        assert astronaut.photos.count() == 2
    if how == "undo":
        reviews.undo(admin, face, revision=1)
    elif how == "reject":
        reviews.judge(admin, candidate(face, astronaut), "rejected")
    else:
        reviews.decide(admin, face, candidate(face, admiral).pk, revision=1)
    work()
    assert list(astronaut.photos.all()) == [own]


def test_two_faces_of_a_photo_are_never_one_person(two, search, admin):
    first, second = search(photos.both()).faces.all()
    ProbeFace.objects.filter(pk=first.pk).update(decision="match")
    subject = now(first).subject
    with pytest.raises(ValidationError, match="Face 1 of this photo is already"):
        reviews.decide(admin, second, candidate(second, subject).pk, revision=0)
    reviews.decide(admin, first, None, revision=0)
    reviews.decide(admin, second, candidate(second, subject).pk, revision=0)
    with pytest.raises(ValidationError, match="Face 2 of this photo is already"):
        reviews.undo(admin, first, revision=1)
    assert (now(first).subject, now(second).subject) == (None, subject)


def test_a_reviewer_never_overwrites_another(two, search, client):
    face = search(photos.astronaut()).faces.get()
    colleague = client_of(user_with("operator", "colleague"))
    answer = {"answer": face.best.pk, "revision": 0, "note": "Saw the badge."}
    assert colleague.post(f"/reviews/{face.pk}/answer/", answer)["Location"] == "/reviews/"

    late = client.post(f"/reviews/{face.pk}/answer/", answer | {"answer": "none"}, follow=True)
    assert "colleague has already decided on this face" in late.text
    for method, path, body in (
        (client.post, f"faces/{face.pk}/review/", {"candidate": None, "revision": 0}),
        (client.post, f"faces/{face.pk}/undo/", {"revision": 0}),
        (client.patch, f"candidates/{face.best.pk}/", {"verdict": "rejected"}),
    ):
        assert method(f"/api/v1/{path}", body, "application/json").status_code == 400
    kept = client.get(f"/api/v1/faces/{face.pk}/").json()
    assert (kept["subject"], kept["reviewer"], kept["note"]) == (
        "Astronaut",
        "colleague",
        "Saw the badge.",
    )
    assert kept["reviewed"]

    undone = client.post(f"/api/v1/faces/{face.pk}/undo/", {"revision": kept["revision"]}).json()
    assert (undone["outcome"], undone["reviewer"], undone["note"]) == ("needs_review", "", "")
    line = f"search {face.search_id}, face {face.pk}"
    assert list(Event.objects.filter(action="outcome").values_list("username", "detail")) == [
        ("administrator", f"{line} reviewed: needs review"),
        ("colleague", f"{line} reviewed: confirmed, subject {two[0].pk}"),
        ("administrator", f"{line} found: needs review"),
    ]


@pytest.mark.parametrize("fields", [{"answer": "none\n"}, {"note": "x" * 1001}, {"revision": ""}])
def test_a_malformed_answer_decides_nothing(two, search, client, fields):
    face = search(photos.astronaut()).faces.get()
    response = client.post(
        f"/reviews/{face.pk}/answer/", {"answer": "none", "revision": 0} | fields
    )
    assert (response.status_code, now(face).needs_review) == (302, True)


def test_only_a_consenting_candidate_of_the_face_can_be_confirmed(two, search, admin):
    face, other = (search(photos.astronaut()).faces.get() for _ in range(2))
    with pytest.raises(ValidationError, match="not one of the face's candidates"):
        reviews.decide(admin, face, other.best.pk, revision=0)
    subjects.end_consent(admin, two[0])
    with pytest.raises(ValidationError, match="consent has ended"):
        reviews.decide(admin, face, face.best.pk, revision=0)


def test_the_downloaded_overlay_carries_the_name(two, search, admin, client):
    found = search(photos.both())
    face = found.faces.first()

    def overlay():
        content = client.get(f"/searches/{found.pk}/overlay.jpg").content
        return np.asarray(Image.open(io.BytesIO(content)))

    before = overlay()
    reviews.decide(admin, face, candidate(face, two[1]).pk, revision=0)
    assert (overlay() != before).any()
    for name, written in (("Zoë", "Zoe"), ("提督", f"Subject {two[1].pk}")):
        Subject.objects.filter(pk=two[1].pk).update(name=name)
        assert search_exports.label(now(face)) == written
