import io

import pytest
from django.core.management import call_command
from django.test import Client

from tests import photos
from tests.site.conftest import work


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
