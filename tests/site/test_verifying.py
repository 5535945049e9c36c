"""Is this the person on the badge?"""

import pytest
from django.test import Client

from accounts.models import Event
from identification.models import Search
from identification.services import erasure, subjects, verifications
from tests import photos
from tests.site.conftest import CONSENT, work


@pytest.fixture
def astronaut(enrol):
    return enrol("Astronaut", photos.astronaut(), external_id="A-17")


def verify(client, picture, **fields):
    return client.post("/api/v1/verify/", {"photo": photos.upload(picture), **fields})


@pytest.mark.models
def test_a_claim_is_checked_against_that_subject_alone(zoo, astronaut, enrol, client):
    enrol("Admiral", photos.admiral())
    true = verify(client, photos.retaken(photos.astronaut()), external_id="a-17").json()
    false = verify(client, photos.admiral(), subject=astronaut.pk, reference="door 2")
    assert (true["decision"], false.json()["decision"]) == ("match", "no_match")
    assert true["score"] > true["search"]["faces"][0]["match_threshold"] > false.json()["score"]
    assert false.json()["reason"]

    record = Search.objects.get(reference="door 2")
    page = client.get(record.get_absolute_url()).text
    assert "Not verified as Astronaut" in page
    assert "Admiral" not in page + false.text
    listed = client.get(f"/api/v1/searches/?kind=verify&subject={astronaut.pk}").json()["results"]
    assert [row["id"] for row in listed] == [true["search"]["id"]]
    assert Event.objects.filter(detail__endswith=f"verifying subject {astronaut.pk}").count() == 2


def test_only_the_main_face_is_checked_and_the_answer_says_so(astronaut, client):
    answer = verify(client, photos.both(), subject=astronaut.pk).json()
    assert "The photo shows 2 faces" in answer["reason"]
    assert len(answer["search"]["faces"]) == 1


@pytest.mark.parametrize(
    ("content", "reason"), [(b"words", "Not an image."), (photos.nobody(), "No face found.")]
)
def test_an_unusable_photo_gets_no_decision(astronaut, client, content, reason):
    answer = verify(client, content, subject=astronaut.pk).json()
    assert (answer["decision"], answer["score"], answer["reason"]) == (None, None, reason)


def test_a_claim_that_cannot_be_checked_is_refused(astronaut, admin, client):
    bare = subjects.create(admin, "Bare", CONSENT)
    subjects.end_consent(admin, astronaut)
    for fields, message in (
        ({}, "Give either subject or external_id."),
        ({"subject": bare.pk, "external_id": "A-17"}, "Give either subject or external_id."),
        ({"subject": 10**30}, "No subject has this id."),
        ({"external_id": "B-1"}, "No subject has this id."),
        ({"subject": bare.pk}, "no enrolled photo"),
        ({"subject": astronaut.pk}, "consent has ended"),
    ):
        response = verify(client, photos.astronaut(), **fields)
        assert (response.status_code, message in response.text) == (400, True), fields
    assert not Search.objects.exists()


@pytest.mark.parametrize(
    ("meanwhile", "problem"),
    [(subjects.end_consent, "consent has ended"), (erasure.erase_subject, "has been erased")],
)
def test_consent_is_checked_again_when_the_work_is_done(astronaut, admin, meanwhile, problem):
    verifications.verify(admin, astronaut, photos.upload(photos.astronaut()))
    meanwhile(admin, astronaut)
    work()
    search = Search.objects.get()
    assert (problem in search.problem, search.faces.count(), search.image) == (True, 0, "")


def test_a_desks_token_verifies_once_for_each_key_and_sees_nothing_else(astronaut, client):
    token = client.post("/api/v1/tokens/", {"name": "Desk", "scope": "verify"}).json()["token"]
    desk = Client(headers={"Authorization": f"Bearer {token}"})
    first, again = (
        desk.post(
            "/api/v1/verify/?external_id=A-17",
            photos.encoded(photos.astronaut()),
            "image/jpeg",
            headers={"Idempotency-Key": "visit 1"},
        ).json()
        for _ in range(2)
    )
    assert (first["decision"], again, Search.objects.count()) == ("review", first, 1)
    assert desk.get(f"/api/v1/searches/?job={first['job']['id']}").json()["count"] == 1
    assert desk.get("/api/v1/faces/").status_code == 403


def test_the_page_asks_for_an_id_where_a_name_is_shared(astronaut, admin, client):
    subjects.create(admin, "Astronaut", CONSENT, external_id="A-18")

    def send(person):
        return client.post("/verify/", {"person": person, "photo": photos.upload(b"x")})

    assert "Several people have this name." in send("astronaut").text
    assert "Nobody has this ID or name." in send("astro").text
    assert send("A-17")["Location"] == Search.objects.get(claimed=astronaut).get_absolute_url()
