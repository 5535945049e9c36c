"""The audit trail and the consent register, as an auditor reads them."""

import csv
import io
from datetime import UTC, date, datetime

import pytest

from accounts.models import Event
from dfi_web.ops.audit import registers
from identification.models import Subject
from identification.services import subjects
from tests.site.conftest import CONSENT, client_of, user_with


@pytest.fixture
def auditor():
    return client_of(user_with("auditor"))


def table(response):
    return list(csv.DictReader(io.StringIO(response.getvalue().decode("utf-8-sig"))))


@pytest.fixture
def trail():
    for day, username, detail in (
        (1, "ann", "subject 1: details"),
        (2, "bob", "photo 1 of subject 12"),
        (3, "ann", "search 12: subject 1"),
    ):
        event = Event.objects.create(username=username, action="changed", detail=detail)
        Event.objects.filter(pk=event.pk).update(time=datetime(2020, 1, day, 12, tzinfo=UTC))


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("subject=1", ["search 12: subject 1", "subject 1: details"]),
        ("subject=12", ["photo 1 of subject 12"]),
        ("username=bob", ["photo 1 of subject 12"]),
        ("since=2020-01-02&until=2020-01-02", ["photo 1 of subject 12"]),
        ("username=ann&since=2020-01-02", ["search 12: subject 1"]),
    ],
)
def test_the_page_the_api_and_the_downloads_filter_the_trail_alike(auditor, trail, query, expected):
    assert [event.detail for event in auditor.get(f"/audit/?{query}").context["page"]] == expected
    for rows in (
        auditor.get(f"/api/v1/audit/?{query}").json()["results"],
        table(auditor.get(f"/audit/trail.csv?{query}")),
        table(auditor.get(f"/api/v1/audit/csv/?{query}")),
    ):
        assert [row["detail"] for row in rows] == expected


def test_a_long_download_is_whole_and_is_itself_audited(auditor, trail, monkeypatch):
    monkeypatch.setattr(registers, "_ROWS_AT_ONCE", 2)
    rows = table(auditor.get("/audit/trail.csv?action=changed"))
    assert [row["time"] for row in rows] == [f"2020-01-0{day}T12:00:00Z" for day in (3, 2, 1)]
    assert str(Event.objects.first()) == "auditor exported 3 rows of the audit trail"


def test_a_bad_filter_widens_nothing(auditor, trail):
    assert list(auditor.get("/audit/?subject=one").context["page"]) == []
    assert auditor.get("/audit/trail.csv?since=soon").status_code == 302
    assert auditor.get("/api/v1/consents/csv/?subject=1.5").status_code == 400


def test_the_register_gives_each_consent_and_no_face(auditor, admin):
    first = subjects.create(admin, "=Zoë", CONSENT, external_id="017")
    second = subjects.create(user_with("operator"), "Other", CONSENT)
    Subject.objects.filter(pk=first.pk).update(consent_given=date(2020, 1, 1))
    subjects.end_consent(admin, second)
    assert table(auditor.get("/audit/consents.csv?until=2020-01-01")) == [
        {
            "subject": str(first.pk),
            "name": "'=Zoë",
            "external_id": "017",
            "purpose": "Door access",
            "given": "2020-01-01",
            "recorded_by": "administrator",
            "ends": "",
            "has_ended": "False",
            "may_train": "True",
        }
    ]
    for query in ("since=2020-01-02", "username=operator", f"subject={second.pk}"):
        (row,) = auditor.get(f"/api/v1/consents/?{query}").json()["results"]
        assert (row["name"], row["has_ended"]) == ("Other", True)
    page = auditor.get("/audit/consents/").text.partition("<main")[2]
    assert "Zoë" in page
    assert "<img" not in page
