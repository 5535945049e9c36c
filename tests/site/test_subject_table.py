"""The table of subjects: its filters, its order, and actions on the ticked rows."""

from datetime import timedelta

import pytest
from django.utils import timezone

from identification.models import Photo, Subject
from identification.services import reviews, subjects
from tests import photos


@pytest.fixture
def staff(admin):
    """Ann has no end of consent, Bo's is near, Cy's is far, and Di's has passed."""
    for name, days in (("Ann", None), ("Bo", 10), ("Cy", 90), ("Di", -1)):
        subjects.create(admin, name, subjects.Consent("Door"))
        ends = days and timezone.now() + timedelta(days)
        Subject.objects.filter(name=name).update(consent_ends=ends)
    return list(Subject.objects.all())


def listed(client, **query):
    return " ".join(subject.name for subject in client.get("/subjects/", query).context["page"])


def test_the_table_is_filtered_and_sorted(staff, client):
    ann, bo, cy, _ = staff
    for subject, faults in ((ann, ["blurred"]), (ann, []), (bo, ["blurred"]), (cy, ["small"])):
        Photo.objects.create(subject=subject, width=1, height=1, faults=faults)
    assert listed(client, consent="valid") == "Ann Bo Cy"
    assert listed(client, consent="ending") == "Bo"
    assert listed(client, consent="ended") == "Di"
    assert listed(client, photos="unusable") == "Bo Di"
    assert listed(client, order="consent_ends") == "Di Bo Cy Ann"
    assert listed(client, order="-consent_ends") == "Ann Cy Bo Di"
    assert listed(client, order="-photo_count", consent="valid") == "Ann Bo Cy"
    assert listed(client, order="photo_count") == "Di Bo Cy Ann"
    assert client.get("/api/v1/subjects/?photos=unusable&order=-key").json()["count"] == 2


def test_ticked_subjects_join_and_leave_a_gallery(staff, admin, client):
    ann, bo, *_ = staff
    day, night = (subjects.save_gallery(admin, name) for name in ("Day", "Night"))
    subjects.change(admin, ann, galleries=[day, night])
    client.post("/subjects/ticked/", {"id": [ann.pk, bo.pk], "action": "join", "gallery": night.pk})
    assert listed(client, gallery=night.pk) == "Ann Bo"
    client.post("/subjects/ticked/", {"id": [ann.pk], "action": "leave", "gallery": night.pk})
    assert (listed(client, gallery=night.pk), listed(client, gallery=day.pk)) == ("Bo", "Ann")


@pytest.mark.parametrize(("action", "left"), [("end_consent", 4), ("erase", 2)])
def test_ending_consent_and_erasing_ask_first(staff, client, action, left):
    fields = {"id": [staff[0].pk, staff[1].pk], "action": action}
    assert "2 subjects?" in client.post("/subjects/ticked/", fields).text
    assert listed(client, consent="valid") == "Ann Bo Cy"
    client.post("/subjects/ticked/", fields | {"sure": "true"})
    assert (listed(client, consent="valid"), Subject.objects.count()) == ("Cy", left)


def test_an_incomplete_action_changes_nobody(staff, client):
    for fields, message in (
        ({"action": "erase"}, "Tick at least one subject."),
        ({"action": "erase", "id": [staff[0].pk, 10**6]}, "has been erased or merged"),
        ({"action": "join", "id": [staff[0].pk]}, "Choose a gallery."),
    ):
        url = "/subjects/ticked/"
        page = client.post(url, fields | {"sure": "true"}, follow=True, HTTP_REFERER=url)
        assert message in page.text
    assert Subject.objects.count() == 4


def test_a_subjects_page_shows_when_they_were_recognised(enrol, search, admin, client):
    subject = enrol("Astronaut", photos.astronaut())
    confirmed, undecided = (search(photos.astronaut()).faces.get() for _ in range(2))
    reviews.decide(admin, confirmed, confirmed.best.pk, revision=0)
    page = client.get(subject.get_absolute_url()).text
    assert confirmed.get_absolute_url() in page
    assert undecided.get_absolute_url() not in page
