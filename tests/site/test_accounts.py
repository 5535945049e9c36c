import re
from ipaddress import ip_network

import pytest
from django.core.exceptions import ValidationError
from django.core.management import call_command
from django.db import connection
from django.test import Client

from accounts import services
from accounts.models import Event, User
from tests import PASSWORD
from tests.site.conftest import user_with


def test_the_setup_link_works_once_and_cannot_be_guessed():
    link, form = (
        services.setup_path(),
        {"username": "first", "password": PASSWORD, "again": PASSWORD},
    )
    assert Client().post(link[:-3] + "xx/", form).status_code == 403
    assert b"too short" in Client().post(link, form | {"password": "x", "again": "x"}).content
    assert Client().post(link, form).status_code == 302
    assert Client().post(link, form | {"username": "second"}).status_code == 403
    assert list(User.objects.values_list("username", "role")) == [("first", "administrator")]
    assert services.setup_path() == ""


def log_in(name, password, forwarded_for="", peer="127.0.0.1"):
    client = Client(REMOTE_ADDR=peer, headers={"X-Forwarded-For": forwarded_for})
    return client.post("/login/", {"username": name, "password": password}).status_code


def test_five_wrong_passwords_pause_that_name_alone(admin):
    assert [log_in(admin.username, "wrong") for _ in range(5)] == [200] * 4 + [429]
    assert log_in(admin.username, PASSWORD) == 429
    assert log_in(user_with("viewer").username, PASSWORD) == 302


@pytest.mark.parametrize("by", ["administrator", "(server)"])
def test_a_new_password_lifts_a_pause_and_is_audited(admin, monkeypatch, by):
    viewer, new = user_with("viewer"), "another long password"
    assert [log_in("viewer", "wrong") for _ in range(5)][-1] == 429
    if by == "administrator":
        services.change_user(admin, viewer, password=new)
    else:
        monkeypatch.setattr("getpass.getpass", lambda prompt: new)
        call_command("changepassword", "viewer")
    assert log_in("viewer", new) == 302
    event = Event.objects.get(action="password_set")
    assert (event.username, event.detail) == (by, "user viewer")


def test_behind_a_trusted_proxy_a_pause_is_for_one_client(admin, settings):
    settings.TRUSTED_PROXIES = [ip_network("127.0.0.1")]
    for _ in range(5):
        log_in(admin.username, "wrong", "192.0.2.1")
    assert log_in(admin.username, PASSWORD, "192.0.2.1") == 429
    assert log_in(admin.username, PASSWORD, "192.0.2.2") == 302


@pytest.mark.parametrize(
    ("peer", "forwarded_for", "expected"),
    [
        ("10.0.0.1", "192.0.2.1", "192.0.2.1"),
        ("10.0.0.1", "192.0.2.9, 192.0.2.1", "192.0.2.1"),  # the client wrote the first
        ("10.0.0.1", "192.0.2.1, 10.0.0.2", "192.0.2.1"),  # through two proxies
        ("::ffff:10.0.0.1", "2001:db8::1", "2001:db8::1"),
        ("10.0.0.1", "unknown", "10.0.0.1"),
        ("10.0.0.1", "", "10.0.0.1"),
        ("192.0.2.7", "192.0.2.1", "192.0.2.7"),  # no proxy of ours
    ],
)
def test_only_a_trusted_proxy_gives_the_address(admin, settings, peer, forwarded_for, expected):
    settings.TRUSTED_PROXIES = [ip_network("10.0.0.0/8")]
    log_in(admin.username, PASSWORD, forwarded_for, peer)
    assert Event.objects.get(action="logged_in").detail == f"from {expected}"


def test_logins_are_audited_and_a_mistyped_name_is_kept_nowhere(admin, caplog):
    log_in(admin.username, "wrong")
    log_in(admin.username, PASSWORD)
    assert [log_in("hunter2", "wrong") for _ in range(5)] == [200] * 4 + [429]
    assert list(Event.objects.order_by("pk").values_list("username", "action")) == [
        ("administrator", "login_failed"),
        ("administrator", "logged_in"),
        *[("(unknown)", "login_failed")] * 5,
    ]
    assert "hunter2" not in "".join(connection.connection.iterdump()) + caplog.text


@pytest.mark.parametrize(
    ("given", "as_json", "expected"),
    [
        ({"is_active": False}, True, False),
        ({"is_active": "false"}, False, False),
        ({}, True, True),
        ({}, False, True),
    ],
)
def test_a_new_user_is_active_unless_the_call_says_otherwise(client, given, as_json, expected):
    body = {"username": "new", "password": PASSWORD, **given}
    options = {"content_type": "application/json"} if as_json else {}
    assert client.post("/api/v1/users/", body, **options).json()["is_active"] is expected
    assert User.objects.get(username="new").is_active is expected


def test_a_new_token_is_shown_once_and_a_reload_makes_no_other(client, admin):
    shown = client.post("/account/", {"name": "kiosk"}, follow=True)
    secret = re.search(r'id="secret">(\w+)', shown.text)[1]
    assert shown.request["REQUEST_METHOD"] == "GET"
    assert secret not in client.get("/account/").text + "".join(connection.connection.iterdump())
    assert admin.tokens.count() == 1


def test_a_password_can_be_changed(client, admin):
    new = "another long password"
    client.post("/account/password/", {"old_password": PASSWORD, "password": new, "again": new})
    assert User.objects.get().check_password(new)
    stale = {"old_password": PASSWORD, "password": PASSWORD}
    assert "old_password" in client.post("/api/v1/password/", stale).json()["error"]["fields"]
    assert client.get("/account/").status_code == 200


def test_a_token_is_stored_hashed_and_stops_with_revocation_or_its_user(admin):
    viewer = user_with("viewer")
    token, secret = services.create_token(viewer, "kiosk")

    def status():
        return (
            Client()
            .get("/api/v1/subjects/", headers={"Authorization": f"Bearer {secret}"})
            .status_code
        )

    assert secret not in "".join(connection.connection.iterdump())
    assert status() == 200
    services.change_user(admin, viewer, is_active=False)
    assert status() == 401
    services.change_user(admin, viewer, is_active=True)
    services.revoke_token(viewer, token)
    assert status() == 401


@pytest.mark.parametrize("change", [{"role": "viewer"}, {"is_active": False}])
def test_the_last_administrator_stays_one(admin, change):
    with pytest.raises(ValidationError, match="one active administrator"):
        services.change_user(admin, User.objects.get(), **change)
