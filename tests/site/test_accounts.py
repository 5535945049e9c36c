import pytest
from django.core.exceptions import ValidationError
from django.db import connection
from django.test import Client

from accounts import services
from accounts.models import User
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


def test_five_wrong_passwords_pause_that_name_alone(admin):
    def log_in(name, password):
        return Client().post("/login/", {"username": name, "password": password}).status_code

    assert [log_in(admin.username, "wrong") for _ in range(5)] == [200] * 4 + [429]
    assert log_in(admin.username, PASSWORD) == 429
    assert log_in(user_with("viewer").username, PASSWORD) == 302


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
