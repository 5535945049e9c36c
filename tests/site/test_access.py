"""Every route against every role. A route that is in no list below fails the first test."""

import re
from copy import deepcopy

import pytest
from django.db import transaction
from django.test import Client
from django.urls import URLResolver, get_resolver, reverse

from accounts.models import Role
from identification.models import Enrolment, StoredCandidate
from tests import photos
from tests.site.conftest import client_of, user_with

pytestmark = pytest.mark.access

# Written out, so that the answer does not come from the code under test.
ADMITTED = {
    "viewer": {"viewer", "operator", "trainer", "administrator"},
    "operator": {"operator", "trainer", "administrator"},
    "trainer": {"trainer", "administrator"},
    "administrator": {"administrator"},
}
# The least role that may read, and the least that may write.
RULES = {
    ("anyone", "anyone"): "login setup alive ready",
    ("viewer", "viewer"): """logout account password token-revoke job-progress job-cancel subjects
        searches search search-image candidate photo-image
        api:schema api:reference api:password api:job-* api:token-*""",
    ("viewer", "operator"): """home subject api:gallery-* api:photo-* api:face-* api:candidate-*
        api:search-list api:search-detail api:search-image api:verify api:detect
        api:subject-list api:subject-detail api:subject-photos api:subject-consent api:subject-merge
        api:enrol api:import api:identify api:compare""",
    ("operator", "operator"): """compare comparison search-erase candidate-enrol
        verify reviews review review-answer searches-csv search-overlay
        api:search-csv api:search-overlay
        subject-* import import-* questions enrolment-* photo-points photo-tag photo-erase
        photo-latest
        galleries gallery-* api:enrolment-* api:import-* api:subject-export""",
    ("trainer", "trainer"): """datasets dataset dataset-* image image-* runs run run-* evaluations
        evaluation evaluation-* studies study study-* models model model-* api:dataset-* api:image-*
        api:run-* api:evaluation-* api:study-(?!threshold)* api:modelversion-(?!threshold)*
        recogniser""",
    ("trainer", "administrator"): """api:study-threshold api:modelversion-threshold
        api:recogniser-* api:calibration-*""",
    ("administrator", "administrator"): """users user user-new audit threshold workers
        api:user-* api:event-* api:workers api:consent-* audit-csv consents consents-csv
        webhooks webhook webhook-delete api:webhook-* api:delivery-*
        recogniser-* calibration-delete threshold-reset""",
}


def routes(patterns=None, namespace=""):
    for entry in patterns if patterns is not None else get_resolver().url_patterns:
        if isinstance(entry, URLResolver):
            yield from routes(
                entry.url_patterns, f"{entry.namespace}:" if entry.namespace else namespace
            )
        else:
            yield namespace + entry.name, entry


def rules_of(name):
    return [
        roles
        for roles, names in RULES.items()
        if any(re.fullmatch(n.replace("*", ".+"), name) for n in names.split())
    ]


def address(name, entry, pk):
    values = {"pk": "00000000-0000-0000-0000-000000000000" if "uuid" in str(entry.pattern) else pk}
    return reverse(
        name,
        kwargs={
            key: values.get(key, 0 if key in {"point", "number"} else "x")
            for key in entry.pattern.regex.groupindex
        },
    )


def test_every_role_and_every_route_has_one_rule():
    assert {*ADMITTED, "auditor"} == set(Role.values)  # whose table is in test_limited_access.py
    assert {name: rules_of(name) for name, _ in routes() if len(rules_of(name)) != 1} == {}


def test_without_a_login_nothing_is_reached():
    for name, entry in routes():
        if rules_of(name) == [("anyone", "anyone")]:
            continue
        for method in ("get", "post", "patch", "delete"):
            response = getattr(Client(), method)(address(name, entry, 1))
            refused = response.status_code == 401 or response["Location"].startswith("/login/")
            assert refused, (name, method)


@pytest.mark.parametrize("role", ADMITTED)
def test_a_role_is_refused_exactly_what_is_above_it(role, enrol, search):
    subject = enrol("Astronaut", photos.astronaut())
    found = search(photos.astronaut())
    keys = {
        "subject": subject,
        "photo": subject.photos.get(),
        "search": found,
        "candidate": StoredCandidate.objects.get(),
        "enrolment": Enrolment.objects.get(),
    }
    client = client_of(user_with(role, "someone"))
    logged_in = deepcopy(client.cookies)
    for name, entry in routes():
        row = keys.get(name.removeprefix("api:").split("-")[0])
        for method in (
            ("get", "post", "patch", "delete") if name.startswith("api:") else ("get", "post")
        ):
            needed = rules_of(name)[0][method != "get"]
            if needed == "anyone":
                continue
            client.cookies = deepcopy(logged_in)  # one of the routes logs out
            with transaction.atomic():
                url = address(name, entry, row.pk if row else 999)
                status = getattr(client, method)(url).status_code
                transaction.set_rollback(True)
            assert status != 401, (name, method)
            allowed = role in ADMITTED[needed]
            assert status == 405 or (status == 403) != allowed, (name, method, status)


def test_a_photo_is_never_cached_and_no_script_may_be_injected(client, enrol):
    response = client.get(enrol("Astronaut", photos.astronaut()).photos.get().image_url)
    assert "no-store" in response["Cache-Control"]
    assert "unsafe" not in response["Content-Security-Policy"]


def menu(client, path):
    """The main menu's labels, with a star on the current one."""
    nav = re.search(r'<nav aria-label="Main">.*?</nav>', client.get(path).text, re.DOTALL)[0]
    links = re.findall(r"<a ([^>]*)>\s*(\w+)", nav)
    return " ".join(label + "*" * ("aria-current" in attributes) for attributes, label in links)


@pytest.mark.parametrize(
    ("role", "path", "expected"),
    [
        ("viewer", "/searches/", "History* Subjects"),
        ("operator", "/", "Identify* Verify Reviews History Subjects"),
        ("operator", "/galleries/", "Identify Verify Reviews History Subjects*"),
        ("trainer", "/training/runs/", "Identify Verify Reviews History Subjects Training*"),
        (
            "administrator",
            "/audit/",
            "Identify Verify Reviews History Subjects Training Audit* Admin",
        ),
        ("viewer", "/nowhere/", "History Subjects"),
    ],
)
def test_the_menu_offers_what_the_role_may_open_and_marks_the_page(role, path, expected):
    assert menu(client_of(user_with(role)), path) == expected
