import csv
import io
from datetime import timedelta

import numpy as np
import pytest
from django.core.exceptions import ValidationError
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from dfi import disguises
from dfi.media.images import MAX_BYTES
from identification import serving
from identification.models import Search, Subject
from identification.services import rays, reviews, searches, subjects
from tests import photos
from tests.photos import video
from tests.site.conftest import ranked, stored_files, work


@pytest.fixture
def two(enrol):
    return enrol("Astronaut", photos.astronaut()), enrol("Admiral", photos.admiral())


def test_without_the_models_it_identifies_by_star_net_and_says_so(two, client):
    response = client.post(
        "/", {"photos": photos.upload(photos.admiral()), "method": "appearance"}, follow=True
    )
    found = Search.objects.get()
    assert (found.method, found.faces.get().decision, ranked(found)) == (
        "star-net",
        "review",
        ["Admiral", "Astronaut"],
    )
    assert b"Running on star-net only" in response.content
    assert b"DFI_MODEL_DIR" in response.content


@pytest.mark.models
def test_when_the_models_arrive_the_gallery_is_reindexed(two, search, settings, model_dir):
    settings.MODEL_DIR = model_dir
    assert "until the gallery is re-indexed" in serving.star_net_notice(serving.current().index)
    serving.keep_current()
    work()
    found = search(photos.retaken(photos.astronaut()))
    assert (found.method, found.notice, found.faces.get().subject) == (
        "appearance",
        "",
        two[0],
    )


@pytest.mark.models
def test_a_subject_enrolled_while_the_models_were_gone_is_found_on_their_return(
    zoo, enrol, search, settings, tmp_path, index_cache, model_dir
):
    enrol("Astronaut", photos.astronaut())
    settings.MODEL_DIR = tmp_path
    index_cache.clear()  # a restart
    admiral = enrol("Admiral", photos.admiral())
    settings.MODEL_DIR = model_dir
    serving.keep_current()
    work()
    assert search(photos.retaken(photos.admiral())).faces.get().subject == admiral


@pytest.mark.models
def test_a_masked_subject_matches_and_a_stranger_does_not(zoo, enrol, search, samples):
    astronaut = enrol("Astronaut", photos.retaken(photos.astronaut()))
    masked = disguises.wear(photos.both(), samples[0].points, "mask", np.random.default_rng(1))[0]
    left, right = sorted(search(masked).faces.all(), key=lambda face: face.box)
    assert (left.subject, left.occlusion.parts) == (astronaut, ["lower face"])
    assert right.decision == "no_match"


def test_a_batch_goes_on_past_bad_files_and_its_csv_holds_no_formula(enrol, client):
    enrol("=cmd|calc", photos.astronaut())
    files = [
        photos.upload(b"words", "-a.txt"),
        photos.upload(photos.nobody()),
        photos.upload(photos.astronaut(), "é.jpg"),
    ]
    place = client.post("/", {"photos": files, "method": "star-net"})["Location"]
    text = client.get(place.replace("/?", "/results.csv?")).content.decode("utf-8-sig")
    rows = [
        (row["file"], row["subject"], row["best_candidate"], row["note"][:13])
        for row in csv.DictReader(io.StringIO(text))
    ]
    assert rows == [
        ("'-a.txt", "", "", "Not an image."),
        ("photo.jpg", "", "", "No face found"),
        ("é.jpg", "", "'=cmd|calc", "Star-net angl"),
    ]


def test_an_oversized_file_does_not_refuse_its_batch(two, admin):
    large = photos.upload(b"x", "large.jpg")
    large.size = MAX_BYTES + 1
    job = searches.identify(admin, [large, photos.upload(photos.admiral())])
    work()
    refused, answered = job.searches.order_by("pk")
    assert (refused.problem, ranked(answered)[0]) == ("large.jpg is larger than 100 MB.", "Admiral")
    with pytest.raises(ValidationError, match="is larger than"):
        searches.identify(admin, [large])


def test_a_bursts_error_names_the_bad_file(admin):
    good = photos.encoded(photos.astronaut())
    for bad, error in (
        (b"words", "b.jpg: Not an image."),
        (good[: len(good) // 2], "b.jpg: "),
        (photos.admiral(), "b.jpg: Its size is not that of a.jpg"),
    ):
        files = [photos.upload(good, "a.jpg"), photos.upload(bad, "b.jpg")]
        job = searches.identify(admin, files, burst=True)
        work()
        assert job.searches.get().error.startswith(error)


def test_a_deleted_gallery_never_widens_a_search(two, admin, client):
    crew = subjects.save_gallery(admin, "Crew")
    fields = {"photos": photos.upload(photos.admiral()), "method": "star-net", "gallery": crew.pk}
    subjects.delete_gallery(admin, crew)
    assert "That gallery has been deleted." in client.post("/", fields).text
    assert not Search.objects.exists()


def test_an_empty_gallery_is_called_empty(two, search, admin, client):
    found = search(photos.admiral(), gallery=subjects.save_gallery(admin, "Crew"))
    assert "The gallery Crew is empty" in client.get(found.get_absolute_url()).text
    assert "Crew (empty)" in client.get("/").text


def test_a_photo_that_is_not_to_be_kept_leaves_a_result_and_no_file(two, search, client, settings):
    before = stored_files(settings)
    found = search(photos.admiral(), keep_photo=False)
    assert (stored_files(settings), ranked(found)[0]) == (before, "Admiral")
    for page in ("/", "/searches/", "/reviews/", found.get_absolute_url()):
        response = client.get(page)
        assert (response.status_code, found.image_url in response.text) == (200, False)


def test_the_home_page_counts_today_and_warns_of_consents(enrol, search, admin, client):
    for name, days in (("Leaving", 10), ("Staying", 60)):
        consent = subjects.Consent("Door", consent_until=timezone.localdate() + timedelta(days))
        enrol(name, photos.astronaut() if days == 10 else photos.admiral(), consent=consent)
    old, _, decided = (search(photos.astronaut()) for _ in range(3))
    Search.objects.filter(pk=old.pk).update(created=timezone.now() - timedelta(1))
    reviews.judge(admin, decided.faces.get().best, "confirmed")
    today = client.get("/").context["today"]
    assert (today.searches, today.recognised, today.open_reviews) == (2, 1, 2)
    assert [subject.name for subject in today.consents_ending] == ["Leaving"]


def test_a_name_stays_text_on_every_page(enrol, search, client):
    subject = enrol("<img src=x onerror=alert(1)>", photos.astronaut())
    found = search(photos.astronaut())
    candidate = found.faces.get().candidates.get()
    for page in (
        subject.get_absolute_url(),
        found.get_absolute_url(),
        f"/reviews/{candidate.face_id}/",
        "/subjects/",
        f"/candidates/{candidate.pk}/",
        f"/subjects/{subject.pk}/erase/",
    ):
        content = client.get(page).content
        assert b"&lt;img src=x" in content
        assert b"<img src=x" not in content


def test_a_gallery_scopes_a_search_and_follows_its_members(two, search, admin):
    crew = subjects.save_gallery(admin, "Crew")
    assert ranked(search(photos.admiral(), gallery=crew)) == []
    subjects.change(admin, two[0], galleries=[crew])
    assert ranked(search(photos.admiral(), gallery=crew)) == ["Astronaut"]


@pytest.mark.parametrize("how", ["withdrawn", "run out"])
def test_matching_stops_at_once_when_consent_ends(two, search, admin, how):
    assert ranked(search(photos.admiral())) == ["Admiral", "Astronaut"]
    if how == "withdrawn":
        subjects.end_consent(admin, two[1])
    else:
        Subject.objects.filter(name="Admiral").update(
            consent_ends=timezone.now() + timedelta(microseconds=1)
        )
    assert ranked(search(photos.admiral())) == ["Astronaut"]
    subjects.record_consent(admin, two[1], subjects.Consent("Again"))
    assert ranked(search(photos.admiral())) == ["Admiral", "Astronaut"]


def test_a_confirmed_probe_can_be_added_to_its_subject(two, search, admin):
    candidate = (
        search(photos.retaken(photos.astronaut())).faces.get().candidates.get(subject=two[0])
    )
    reviews.judge(admin, candidate, "confirmed")
    reviews.add_to_photos(admin, candidate)
    work()
    assert two[0].photos.count() == 2


def test_the_history_finds_a_search_by_a_subject_whom_it_named(two, search, admin, client):
    found = search(photos.astronaut())

    def listed(text):
        return [row["id"] for row in client.get(f"/api/v1/searches/?q={text}").json()["results"]]

    assert listed("astronaut") == []
    reviews.judge(admin, found.faces.get().candidates.get(subject=two[0]), "confirmed")
    assert listed("astronaut") == [found.pk]
    assert listed("admiral") == []


def test_the_rays_shares_add_up_to_tau(two, search):
    candidate = search(photos.astronaut()).faces.get().candidates.last()
    explained = rays.explain(candidate)
    assert np.radians(sum(ray.difference for ray in explained)) == pytest.approx(
        candidate.tau, abs=1e-4
    )
    assert sum(ray.share for ray in explained) == pytest.approx(100)


def test_a_video_or_a_burst_gives_one_result_a_face(two, search, admin, tmp_path):
    frames = [np.roll(photos.admiral(), 4 * n, axis=1) for n in range(5)]
    job = searches.identify(admin, [photos.upload(frame) for frame in frames], burst=True)
    for found in (search(video(tmp_path, frames)), job.searches.get()):
        assert (found.frames, found.faces.count(), ranked(found)[0]) == (5, 1, "Admiral")


@pytest.mark.shared
def test_two_photos_are_compared_and_not_kept(zoo, client, settings):
    def compare(second):
        files = {"first": photos.upload(photos.london(1)), "second": photos.upload(second)}
        return client.post("/api/v1/compare/", files).json()

    assert compare(photos.london(1, "smiling"))["result"]["decision"] == "match"
    assert compare(photos.astronaut())["result"]["decision"] == "no_match"
    assert compare(photos.nobody())["error"] == "The second photo: No face found."
    assert {name.split("/")[0] for name in stored_files(settings)} == {"models"}


def test_lists_take_a_fixed_number_of_queries(enrol, search, client):
    def counts():
        for page in (
            "/",
            "/subjects/",
            "/searches/",
            "/reviews/",
            "/api/v1/faces/",
            "/searches/results.csv",
            "/api/v1/subjects/",
            "/api/v1/searches/",
        ):
            with CaptureQueriesContext(connection) as queries:
                assert client.get(page).status_code == 200
            yield len(queries)

    enrol("First", photos.astronaut())
    search(photos.astronaut())
    few = list(counts())
    for number in range(3):
        enrol(f"Other {number}", photos.retaken(photos.admiral(), number))
        search(photos.both())
    assert list(counts()) == few
