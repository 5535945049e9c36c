"""Every route against the auditor and against limited tokens. What is not listed is refused."""

from datetime import timedelta

import pytest
from django.test import Client
from django.utils import timezone

from accounts import services
from accounts.models import Token
from tests import photos
from tests.site.conftest import client_of, user_with, work
from tests.site.test_access import address, routes

pytestmark = pytest.mark.access

OPEN_TO_ANYONE = {"login", "setup", "alive", "ready"}
AUDITOR_REACHES = """audit audit-csv consents consents-csv account password logout token-revoke
    api:event-list api:event-csv api:consent-list api:consent-csv api:password api:token-list
    api:token-detail api:schema api:reference"""
TOKEN_MAY_POST = {
    "verify": {"api:verify", "api:detect"},
    "identify": {"api:identify", "api:detect"},
}


def reached(new_client):
    """Each route and method that answers with anything but a refusal."""
    found = set()
    for name, entry in routes():
        if name in OPEN_TO_ANYONE:
            continue
        for method in ("get", "post", "patch", "delete"):
            response = getattr(new_client(name), method)(address(name, entry, 1))
            turned_away = response.get("Location", "").startswith(("/login/?", "/audit/"))
            if response.status_code != 403 and not turned_away:
                found.add((name, method))
    return found


def bearer(user, scope="all", **options):
    _, secret = services.create_token(user, "kiosk", scope, **options)
    return Client(headers={"Authorization": f"Bearer {secret}"})


def test_an_auditor_reaches_the_registers_and_their_own_account_and_nothing_else():
    auditor = user_with("auditor")
    client = client_of(auditor)
    found = reached(lambda name: client_of(auditor) if name == "logout" else client)
    assert {name for name, _ in found} == set(AUDITOR_REACHES.split())


@pytest.mark.parametrize("scope", TOKEN_MAY_POST)
def test_an_administrators_limited_token_reaches_only_its_calls(admin, scope):
    client = bearer(admin, scope)
    expected = TOKEN_MAY_POST[scope] & set(dict(routes()))
    assert reached(lambda name: client) == {(name, "post") for name in expected}


def test_a_limited_token_reads_its_own_job_and_no_other_of_its_user(admin):
    kiosk, other = bearer(admin, "identify"), bearer(admin, "identify")
    own, others = (
        client.post("/api/v1/identify/", {"photos": photos.upload(b"x"), "wait": 0}).json()["job"]
        for client in (kiosk, other)
    )
    work()
    assert kiosk.get(own["url"]).json()["state"] == "done"
    (search,) = kiosk.get(f"/api/v1/searches/?job={own['id']}").json()["results"]
    assert search["job"] == own["id"]
    for refused in (
        others["url"],
        f"/api/v1/searches/?job={others['id']}",
        f"/api/v1/searches/?job={own['id']}&job={others['id']}",
        "/api/v1/searches/?job=",
        f"/api/v1/searches/csv/?job={own['id']}",
        f"/api/v1/searches/{search['id']}/image/",
    ):
        assert kiosk.get(refused).status_code == 403, refused
    assert kiosk.post(f"{own['url']}cancel/").status_code == 403


def test_a_token_stops_when_it_expires(admin):
    client = bearer(admin, expires=timezone.now() + timedelta(hours=1))
    assert client.get("/api/v1/subjects/").status_code == 200
    Token.objects.update(expires=timezone.now())
    response = client.get("/api/v1/subjects/")
    assert (response.status_code, response.json()["error"]["message"]) == (
        401,
        "This token has expired.",
    )


def test_the_page_and_the_api_make_limited_tokens_and_refuse_useless_ones(client, settings):
    settings.TIME_ZONE = "Asia/Tokyo"
    client.post("/account/", {"name": "door", "scope": "verify", "expires": "2999-01-31"})
    client.post("/api/v1/tokens/", {"name": "plain"})
    listed = client.get("/api/v1/tokens/").json()["results"]
    assert [(token["scope"], token["expires"]) for token in listed] == [
        ("all", None),
        ("verify", "2999-01-31T23:59:59.999999+09:00"),
    ]
    past = client.post("/api/v1/tokens/", {"name": "x", "expires": "2020-01-01T00:00Z"})
    assert list(past.json()["error"]["fields"]) == ["expires"]
    viewers = client_of(user_with("viewer")).post(
        "/api/v1/tokens/", {"name": "x", "scope": "verify"}
    )
    assert list(viewers.json()["error"]["fields"]) == ["scope"]
