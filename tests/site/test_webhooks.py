"""Webhooks, against a receiver on loopback and the specification's own library."""

import pytest
import standardwebhooks
from django.utils import timezone

from identification.models import Delivery, Webhook
from identification.services import erasure, reviews, webhooks
from tests import photos
from tests.receiver import receiving
from tests.site.conftest import work


@pytest.fixture
def receiver(client):
    with receiving() as server:
        server.secret = client.post("/api/v1/webhooks/", {"url": server.url}).json()["secret"]
        yield server


def send():
    webhooks.send_due()
    work()


def test_outcomes_and_verdicts_arrive_signed(receiver, enrol, search, admin):
    subject = enrol("Astronaut", photos.astronaut(), external_id="A-17")
    found = search(photos.astronaut(), reference="visit 3")
    face = found.faces.get()
    reviews.decide(admin, face, face.best.pk, revision=0, note="Astronaut, surely")
    send()
    checker = standardwebhooks.Webhook(receiver.secret)
    finished, reviewed = (checker.verify(*message) for message in receiver.received)
    assert (finished["type"], reviewed["type"]) == ("search.finished", "face.reviewed")
    assert finished["data"]["faces"][0]["outcome"] == "needs_review"
    assert reviewed["data"] == {
        "search": found.pk,
        "kind": "identify",
        "claimed": None,
        "reference": "visit 3",
        "error": "",
        "faces": [
            {
                "id": face.pk,
                "decision": "review",
                "outcome": "confirmed",
                "subject_id": subject.pk,
                "external_id": "A-17",
                "score": round(face.best.score, 4),
                "reviewer": "administrator",
                "revision": 1,
            }
        ],
    }
    erasure.erase_subject(admin, subject)
    assert not Delivery.objects.exists()


@pytest.mark.parametrize("status", [500, 307])
def test_a_message_is_tried_again_later_under_the_same_id(receiver, search, client, status):
    receiver.status = status
    search(photos.nobody())
    send()
    send()
    (logged,) = client.get("/api/v1/deliveries/").json()["results"]
    assert (logged["state"], logged["answer"]) == ("waiting", f"HTTP {status}")
    assert len(receiver.received) == 1

    receiver.status = 200
    Delivery.objects.update(due=timezone.now())
    send()
    first, second = (headers["webhook-id"] for _, headers in receiver.received)
    assert first == second
    assert list(Delivery.objects.values_list("state", "attempts")) == [("delivered", 2)]


def test_it_gives_up_on_a_receiver_that_has_stopped(admin, search, client):
    with receiving() as server:
        webhook = webhooks.add(admin, server.url)
    search(photos.nobody())
    for _ in range(10):
        Delivery.objects.update(due=timezone.now())
        send()
    assert list(Delivery.objects.values_list("state", "attempts")) == [("failed", 8)]
    assert "Connection refused" in client.get(webhook.get_absolute_url()).text


@pytest.mark.parametrize(
    "url",
    [
        "words",
        "ftp://127.0.0.1/",
        "http:///hook",
        "http://me:secret@127.0.0.1/",
        "http://127.0.0.1:port/",
        "http://127.0.0.1/a b",
        "http://127.0.0.1/é",
    ],
)
def test_an_unusable_address_is_refused(client, url):
    assert client.post("/api/v1/webhooks/", {"url": url}).status_code == 400
    assert not Webhook.objects.exists()
