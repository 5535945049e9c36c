import base64
import io
from datetime import timedelta

import pytest
from django.core.management import call_command
from django.test import Client
from django.utils import timezone

from identification.models import Search
from tests import photos
from tests.site.conftest import stored_files, work


def test_enrol_then_identify(client):
    body = {
        "name": "Astronaut",
        "photos": photos.upload(photos.astronaut()),
        "consent_purpose": "Door access",
    }
    enrolled = client.post("/api/v1/enrol/", body).json()
    assert (enrolled["enrolments"][0]["state"], len(enrolled["subject"]["photos"])) == (
        "enrolled",
        1,
    )
    response = client.post(
        "/api/v1/identify/", {"photos": [photos.upload(photos.astronaut()), photos.upload(b"x")]}
    )
    good, bad = response.json()["searches"]
    assert (response.status_code, bad["error"]) == (200, "Not an image.")
    assert good["faces"][0]["candidates"][0]["subject"] == "Astronaut"
    assert good["faces"][0]["keypoints"][10] == {
        "name": "nose",
        "x": pytest.approx(224, abs=4),
        "y": pytest.approx(127, abs=4),
        "hidden": False,
    }


def test_a_call_that_does_not_wait_gives_a_job_to_poll(client):
    response = client.post(
        "/api/v1/identify/", {"photos": photos.upload(photos.astronaut()), "wait": 0}
    )
    job = response.json()["job"]
    assert (response.status_code, job["state"]) == (202, "queued")
    work()
    assert client.get(job["url"]).json()["state"] == "done"
    assert len(client.get(f"/api/v1/searches/?job={job['id']}").json()["results"][0]["faces"]) == 1


def in_base64(pixels):
    return base64.b64encode(photos.encoded(pixels)).decode()


def test_a_photo_may_be_base64_or_the_whole_body(client):
    text = in_base64(photos.astronaut())
    person = {"name": "Astronaut", "consent_purpose": "Door access", "photos": [text]}
    subject = client.post("/api/v1/enrol/", person, "application/json").json()["subject"]
    second = photos.encoded(photos.retaken(photos.astronaut()))
    added = client.post(f"/api/v1/subjects/{subject['id']}/photos/", second, "image/jpeg")
    assert len(added.json()["subject"]["photos"]) == 2

    fields = {"photos": [text, f"data:image/jpeg;base64,{text}"], "reference": "visit 1"}
    as_json = client.post("/api/v1/identify/", fields, "application/json")
    raw = client.post(
        "/api/v1/identify/?reference=visit 2&keep_photo=false",
        photos.encoded(photos.astronaut()),
        "image/jpeg",
    )
    found = [*as_json.json()["searches"], *raw.json()["searches"]]
    assert [(one["reference"], one["keep_photo"], len(one["faces"])) for one in found] == [
        ("visit 1", True, 1),
        ("visit 1", True, 1),
        ("visit 2", False, 1),
    ]


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ({"photos": ["AAAA", "not base64!"]}, "photos: Photo 2 is not base64."),
        ({"photos": [None]}, "photos: Photo 1 is not base64."),
        ({"photos": ["é"]}, "photos: Photo 1 is not base64."),
        ({"photos": [""] * 501}, "photos: Send at most 500 photos at once."),
        ({"photos": "AAAA"}, "photos: Give a list."),
        ([], "The body must be a JSON object."),
        ("{", "The body is not valid JSON."),
    ],
)
def test_bad_json_is_explained(client, body, message):
    response = client.post("/api/v1/identify/", body, "application/json")
    assert (response.status_code, response.json()["error"]["message"]) == (400, message)


def test_a_body_over_the_limit_is_refused_unread(client):
    response = client.post("/api/v1/detect/", b"x", "image/png", CONTENT_LENGTH=str(2**30))
    assert response.json()["error"]["message"] == "The body is larger than 100 MB."


def test_detecting_names_nobody_and_keeps_nothing(enrol, client, settings):
    enrol("Astronaut", photos.astronaut())
    before = stored_files(settings)
    response = client.post("/api/v1/detect/", photos.encoded(photos.both()), "image/jpeg")
    result = response.json()["result"]
    assert (result["width"], result["height"]) == (1024, 512)
    assert [sorted(face) for face in result["faces"]] == [["box", "covered", "keypoints"]] * 2
    assert (Search.objects.count(), stored_files(settings)) == (0, before)


def test_a_comparison_says_which_faces_it_used(client):
    fields = {"first": in_base64(photos.both()), "second": in_base64(photos.admiral())}
    result = client.post("/api/v1/compare/", fields, "application/json").json()["result"]
    assert (result["first"]["faces"], result["second"]["faces"]) == (2, 1)
    described = client.get("/api/v1/schema/").json()["components"]["schemas"]["Comparison"]
    assert set(result) == set(described["properties"])


def test_searches_are_filtered_by_timestamp_and_reference(search, client):
    early, late = (search(photos.nobody(), reference=name) for name in ("early", "late"))
    between = timezone.now() - timedelta(minutes=1)
    Search.objects.filter(pk=early.pk).update(created=between - timedelta(seconds=1))

    def listed(**query):
        return [row["id"] for row in client.get("/api/v1/searches/", query).json()["results"]]

    assert listed(created_after=between.isoformat()) == listed(reference="late") == [late.pk]
    assert listed(created_before=between.isoformat()) == [early.pk]
    assert client.get("/api/v1/searches/?created_after=noon").status_code == 400


def test_every_error_has_one_shape(client):
    client.post("/api/v1/galleries/", {"name": "Crew"})
    for response, status, code, fields in (
        (Client().get("/api/v1/subjects/"), 401, "not_authenticated", []),
        (client.get("/api/v1/subjects/9/"), 404, "not_found", []),
        (client.get("/api/v1/nowhere/"), 404, "not_found", []),
        (client.get("/api/v1/identify/"), 405, "method_not_allowed", []),
        (client.post("/api/v1/identify/", {"top": 0}), 400, "invalid", ["photos", "top"]),
        (client.post("/api/v1/galleries/", {"name": "CREW"}), 400, "invalid", ["name"]),
        (client.post("/api/v1/galleries/", "{", "application/json"), 400, "parse_error", []),
        (
            client.post("/api/v1/identify/", {"photos": [photos.upload(b"x") for _ in range(501)]}),
            400,
            "invalid",
            [],
        ),
    ):
        (error,) = response.json().values()
        assert (response.status_code, error["code"], sorted(error["fields"])) == (
            status,
            code,
            fields,
        )
        assert error["message"]


def test_the_schema_is_valid_and_the_migrations_are_complete():
    call_command("spectacular", "--validate", "--fail-on-warn", stdout=io.StringIO())
    out = io.StringIO()
    call_command("makemigrations", "--check", stdout=out)
    assert "No changes" in out.getvalue()
