"""What holds for every API call: unknown parameters, and `Idempotency-Key`."""

import re
from datetime import timedelta

import pytest
from django.db import connection
from django.utils import timezone

from dfi_web.jobs import idempotency
from dfi_web.jobs import services as jobs
from dfi_web.jobs.models import IdempotencyKey, Job
from identification import serving
from identification.models import Search, Subject
from tests import photos
from tests.site.conftest import client_of, user_with

KEY = {"Idempotency-Key": "one"}


def test_every_call_refuses_an_unknown_parameter_by_name(client):
    paths = client.get("/api/v1/schema/").json()["paths"]
    for template, methods in paths.items():
        path = re.sub(r"{key}", "x", re.sub(r"{(?!key)\w+}", "1", template))
        for method in methods:
            responses = [client.generic(method, f"{path}?colour=red")]
            if method != "get":
                form = "application/x-www-form-urlencoded"
                responses.append(client.generic(method, path, "colour=red", form))
                responses.append(client.generic(method, path, '{"colour": 1}', "application/json"))
            for response in responses:
                if response.status_code != 415:  # a call that takes only files
                    assert list(response.json()["error"]["fields"]) == ["colour"], (method, path)
    assert len(paths) > 50


def test_a_field_in_the_wrong_place_or_that_cannot_be_changed_is_refused(client, admin):
    misplaced = client.post("/api/v1/identify/?top=1", {"photos": photos.upload(b"x")})
    assert list(misplaced.json()["error"]["fields"]) == ["top"]
    assert not Job.objects.filter(user=admin)
    fixed = client.patch(f"/api/v1/users/{admin.pk}/", {"last_login": None}, "application/json")
    assert "takes is_active, password, role, username" in fixed.json()["error"]["message"]


def identify(client, content=b"x", headers=KEY, **fields):
    body = {"photos": photos.upload(content), **fields}
    return client.post("/api/v1/identify/", body, headers=headers)


def test_a_repeated_call_starts_nothing_and_gets_the_present_answer(client):
    first = identify(client, wait=0)
    assert (first.status_code, identify(client, wait=0).status_code) == (202, 202)
    again = identify(client)
    assert (again.status_code, again["Idempotent-Replayed"]) == (200, "true")
    assert again.json()["job"]["id"] == first.json()["job"]["id"]
    assert again.json()["searches"][0]["error"] == "Not an image."
    assert Search.objects.count() == 1


def test_a_key_is_for_one_call_of_one_caller_for_one_day(client):
    identify(client)
    for other in (identify(client, b"y"), identify(client, top=2)):
        assert (other.status_code, other.json()["error"]["code"]) == (422, "key_reused")
    assert identify(client_of(user_with("operator")), b"y").status_code == 200
    IdempotencyKey.objects.update(created=timezone.now() - timedelta(hours=25))
    idempotency.forget_old_keys()
    assert identify(client, b"y").status_code == 200
    assert Search.objects.count() == 3


def test_a_refused_call_leaves_its_key_free(client):
    assert identify(client, top=0).status_code == 400
    assert identify(client, headers={"Idempotency-Key": "x" * 256}).status_code == 400
    assert identify(client).status_code == 200


def test_a_repeat_while_the_first_call_waits_is_told_its_job(client, monkeypatch):
    repeats = []
    monkeypatch.setattr(jobs, "wait", lambda job, seconds: repeats.append(identify(client)) or job)
    job = identify(client).json()["job"]
    assert repeats[0].status_code == 409
    assert job["id"] in repeats[0].json()["error"]["message"]
    assert Search.objects.count() == 1


def test_a_key_keeps_nothing_of_an_erased_subject_and_does_not_enrol_them_again(client):
    def enrol():
        body = {"name": "Zebedee", "consent_purpose": "Door", "photos": photos.upload(b"x")}
        return client.post("/api/v1/enrol/", body, headers=KEY)

    first = enrol().json()
    assert enrol().json() == first
    client.delete(f"/api/v1/subjects/{first['subject']['id']}/")
    assert "zebedee" not in "".join(connection.connection.iterdump()).lower()
    assert enrol().status_code == 410
    assert not Subject.objects.exists()


@pytest.mark.parametrize(
    ("path", "status"), [("evaluations/", 201), ("datasets/{dataset}/disguise/", 202)]
)
def test_calls_that_do_not_wait_are_not_repeated_either(client, dataset, path, status):
    model = serving.current().index.model.pk
    body = {"model": model, "dataset": dataset.pk, "split": ""} if status == 201 else {}
    url = "/api/v1/" + path.format(dataset=dataset.pk)
    first = client.post(url, body, "application/json", headers=KEY)
    started = Job.objects.count()
    again = client.post(url, body, "application/json", headers=KEY)
    assert (first.status_code, again.status_code) == (status, status)
    assert (again.json(), Job.objects.count()) == (first.json(), started)
