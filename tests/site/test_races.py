"""Changes to one subject that meet. tests/server/test_postgresql.py runs these there too."""

from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import pytest
from django.db import connection
from django.http import Http404

from identification.models import Photo, Subject
from identification.services import enrolment, erasure, subjects
from identification.services.subjects import Consent
from tests import photos
from tests.site.conftest import CONSENT, client_of

pytestmark = pytest.mark.erasure


def together(*calls):
    """Make these calls at one moment, each on its own connection, and return their statuses."""
    barrier = Barrier(len(calls))

    def make(call):
        barrier.wait()
        try:
            return call().status_code
        finally:
            connection.close()

    with ThreadPoolExecutor(len(calls)) as pool:
        return list(pool.map(make, calls))


@pytest.mark.parametrize("leaver", ["merged", "kept"])
@pytest.mark.parametrize("leaving", ["consent/", ""], ids=["withdrawal", "erasure"])
def test_a_merge_never_undoes_a_withdrawal_or_an_erasure(admin, leaving, leaver):
    first, second = client_of(admin), client_of(admin)
    assert first.get("/api/v1/subjects/").json()["count"] == 0
    for number in range(6):
        pair = {
            role: subjects.create(admin, f"{role} {number}", CONSENT) for role in ("merged", "kept")
        }
        Photo.objects.create(subject=pair[leaver], width=1, height=1, sha256=str(number))
        merging = f"/api/v1/subjects/{pair['merged'].pk}/merge/"
        leave = f"/api/v1/subjects/{pair[leaver].pk}/{leaving}"
        merged, left = together(
            lambda: first.post(merging, {"into": pair["kept"].pk}),  # noqa: B023
            lambda: second.delete(leave),  # noqa: B023
        )
        assert (merged, left) in {(200, 204), (404, 204), (400, 204), (200, 404)}
        searchable = Photo.objects.consenting().filter(sha256=str(number)).exists()
        assert searchable == (left == 404)


@pytest.mark.parametrize(
    "act",
    [
        lambda user, subject, other: subjects.change(user, subject, notes="x"),
        lambda user, subject, other: subjects.merge(user, subject, other),
        lambda user, subject, other: subjects.merge(user, other, subject),
    ],
)
def test_a_row_that_was_read_before_a_withdrawal_does_not_undo_it(admin, act):
    stale, other = (subjects.create(admin, name, CONSENT) for name in "AB")
    subjects.end_consent(admin, Subject.objects.get(pk=stale.pk))
    assert Subject.objects.get(pk=act(admin, stale, other).pk).consent_ended


@pytest.mark.parametrize(
    "act",
    [
        lambda user, subject, other: subjects.change(user, subject, notes="x"),
        lambda user, subject, other: subjects.record_consent(user, subject, Consent("x")),
        lambda user, subject, other: subjects.end_consent(user, subject),
        lambda user, subject, other: subjects.merge(user, subject, other),
        lambda user, subject, other: subjects.merge(user, other, subject),
        lambda user, subject, other: erasure.erase_subject(user, subject),
        lambda user, subject, other: enrolment.add_photos(user, subject, [photos.upload(b"x")]),
    ],
)
def test_a_subject_who_has_just_gone_is_not_found(admin, act):
    stale, other = (subjects.create(admin, name, CONSENT) for name in "AB")
    erasure.erase_subject(admin, Subject.objects.get(pk=stale.pk))
    with pytest.raises(Http404):
        act(admin, stale, other)
    assert list(Subject.objects.all()) == [other]


@pytest.mark.parametrize("form", ["consent", "edit"])
def test_a_form_that_was_opened_before_a_withdrawal_is_refused(admin, client, form):
    subject = subjects.create(admin, "A", CONSENT)
    address = f"/subjects/{subject.pk}/{form}/"

    def opened():
        version = client.get(address).context["form"].initial["version"]
        return {"name": "B", "consent_purpose": "New", "version": version}

    earlier = opened()
    subjects.end_consent(admin, subject)
    assert "has changed since" in client.post(address, earlier).text
    assert list(Subject.objects.consenting()) == []
    assert client.post(address, opened()).status_code == 302


def test_the_api_refuses_a_consent_for_an_earlier_version(admin, client):
    address = f"/api/v1/subjects/{subjects.create(admin, 'A', CONSENT).pk}/"
    fields = {"consent_purpose": "New", "version": client.get(address).json()["version"]}
    assert client.post(f"{address}consent/", fields).status_code == 200
    assert client.post(f"{address}consent/", fields).status_code == 400
