"""The annotation tool in Chromium, with two annotators."""

import json
import re

import pytest
from playwright.sync_api import expect

from tests import PASSWORD, photos
from tests.server.browsing import click, inspect, log_in
from tests.server.conftest import running
from tests.server.servers import until

pytestmark = pytest.mark.browser


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    with running(tmp_path_factory.mktemp("site")) as site:
        site.sign_up().call("users/", username="second", password=PASSWORD, role="trainer")
        yield site


@pytest.fixture
def annotator(page, site):
    """Opens pages with logins of their own, on which a refused request is no fault."""
    errors = []

    def annotator(username):
        own = page.context.browser.new_context(viewport={"width": 1280, "height": 860}).new_page()
        own.set_default_timeout(60_000)
        own.on("pageerror", lambda error: errors.append(error))
        own.goto(f"{site.url}/login/")
        enter(own, username)
        return own

    yield annotator
    assert errors == []


def enter(page, username):
    page.get_by_label("Username").fill(username)
    page.get_by_label("Password").fill(PASSWORD)
    click(page, "Log in")
    page.get_by_role("heading", name="Identify").wait_for()


def imported(site, files):
    """Import photos, and return the address that starts annotating them."""
    archive = photos.upload(photos.zipped(files), "Portraits.zip")
    dataset = site.call("datasets/import/", {"archive": archive}, wait=0)
    site.finished(dataset["job"])
    return f"{site.url}/training/datasets/{dataset['id']}/annotate/"


def stored(site, page):
    """The status and the points of the image that a page shows."""
    key = re.search(r"images/(\d+)", page.url)[1]
    ((labels, points),) = site.query(
        f"select labels, points from training_datasetimage where id = {key}"
    )
    return labels, json.loads(points)


def nudge(page, point, key="Shift+ArrowRight"):
    page.locator("#point-list button").nth(point).click()
    page.keyboard.press(key)


def shows(page, status):
    expect(page.locator(".badge:visible")).to_have_text(status)


def test_two_annotators_lose_nothing_to_each_other(site, annotator):
    start = imported(site, {"a.jpg": photos.astronaut(), "b.jpg": photos.admiral()})
    first, second = annotator("admin"), annotator("second")
    for page in (first, second):
        page.goto(start)
    assert first.url != second.url
    second.goto(first.url)
    expect(second.get_by_text("admin has this image open")).to_be_visible()
    _, models = stored(site, first)

    nudge(first, 10)
    shows(first, "Confirmed")
    corrected = stored(site, first)
    second.keyboard.press("c")
    expect(second.get_by_text("admin changed this image meanwhile")).to_be_visible()
    assert (second.url, stored(site, second)) == (first.url, corrected)

    nudge(first, 0)
    until(lambda: stored(site, first)[1][0] != models[0])
    firsts = stored(site, first)[1][0]
    second.context.set_offline(True)
    nudge(second, 0, "Shift+ArrowUp")
    nudge(second, 13)
    expect(second.locator("#failure")).to_contain_text("The server cannot be reached")
    second.context.set_offline(False)
    click(second, "Try again")
    expect(second.get_by_text("You both changed P1:")).to_be_visible()
    until(lambda: stored(site, second)[1][13] != models[13])
    assert stored(site, second)[1][0] == firsts
    inspect(second, "annotate-meanwhile")
    click(second, "Undo")
    until(lambda: stored(site, second)[1][0][1] < models[0][1])
    assert stored(site, second)[1][10] == corrected[1][10]


def test_every_confirmation_can_be_taken_back(site, page):
    log_in(page, site)
    page.goto(imported(site, {"a.jpg": photos.astronaut()}))
    models = stored(site, page)
    for way_back in ("Undo", "Restore the model's points"):
        nudge(page, 10)
        shows(page, "Confirmed")
        click(page, way_back)
        shows(page, "Model-labelled")
        assert stored(site, page) == models

    for _ in range(12):
        click(page, "Zoom out")
    page.locator('[data-point="0"]').hover(force=True)
    page.mouse.down()
    page.mouse.move(5, 400)
    page.mouse.up()
    shows(page, "Confirmed")
    assert -40 < min(x for x, _ in stored(site, page)[1]) < 0
    click(page, "Unconfirm")
    shows(page, "Model-labelled")


def test_an_image_without_points_stores_only_those_that_are_placed(site, page):
    log_in(page, site)
    page.goto(imported(site, {"a.jpg": photos.nobody()}))
    click(page, "Confirm")
    expect(page.locator("#saved")).to_contain_text("no points to confirm")
    nudge(page, 4)
    expect(page.locator("#saved")).to_contain_text("Place 5 more")
    inspect(page, "annotate-no-points")
    assert stored(site, page) == ("none", [])
    for point in (5, 8, 9, 11, 13):
        nudge(page, point)
    shows(page, "Confirmed")
    assert [n for n, point in enumerate(stored(site, page)[1]) if point] == [4, 5, 8, 9, 11, 13]
    click(page, "Clear the points")
    shows(page, "No points")


def test_work_outlives_an_ended_login(site, annotator):
    page = annotator("second")
    page.goto(imported(site, {"a.jpg": photos.astronaut()}))
    image, failure = page.url, page.locator("#failure")
    page.get_by_label("Other tags").fill("dim light")
    click(page, "Portraits")
    expect(failure).to_contain_text("“Other tags” is not saved. Write 'dim light' as name: value.")
    page.context.clear_cookies(name="dfi_session")
    page.get_by_label("Other tags").fill("light: dim")
    nudge(page, 10)
    expect(failure).to_contain_text(
        "“Other tags” is not saved. The points are not saved. Your login has ended."
    )
    assert page.get_by_label("Password").count() == 0
    inspect(page, "annotate-login-ended")

    with page.context.expect_page() as opened:
        click(page, "Log in, in a new tab")
    enter(opened.value, "second")
    click(page, "Try again")
    expect(failure).to_be_hidden()
    page.goto(image)
    shows(page, "Confirmed")
    expect(page.get_by_label("Other tags")).to_have_value("light: dim")


def test_a_nudge_and_undo_leaves_a_subjects_photo_uncorrected(site, page):
    site.enrol("Astronaut", photos.astronaut())
    log_in(page, site)
    page.goto(f"{site.url}/photos/1/points/")
    nudge(page, 10)
    until(lambda: site.call("photos/1/")["corrected"])
    click(page, "Undo")
    until(lambda: not site.call("photos/1/")["corrected"])
    inspect(page, "photo-points")


def test_two_people_who_correct_one_subjects_photo_keep_both_corrections(site, annotator):
    subject = site.enrol("Admiral", photos.admiral())
    (photo,) = site.call(f"photos/?subject={subject}")["results"]
    address = f"photos/{photo['id']}/"

    def points():
        return [(one["x"], one["y"]) for one in site.call(address)["keypoints"]]

    page, other = annotator("admin"), annotator("admin")
    for one in (page, other):
        one.goto(f"{site.url}/{address}points/")
    models = points()
    nudge(page, 10)
    until(lambda: points()[10] != models[10])
    nose = points()[10]
    nudge(other, 0)
    expect(other.get_by_text("Somebody changed this image meanwhile")).to_be_visible()
    until(lambda: points()[0] != models[0])
    assert points()[10] == nose
    inspect(other, "photo-points-meanwhile")


def test_a_part_of_a_page_that_reloads_itself_never_shows_the_login_page(site, annotator):
    page = annotator("second")
    page.goto(imported(site, {"a.jpg": photos.astronaut()}))
    click(page, "Portraits")
    click(page, "Train on it")
    expect(page.locator("#estimate")).not_to_contain_text("Estimating")
    page.context.clear_cookies(name="dfi_session")
    page.get_by_label("Recipe").select_option("compact")
    expect(page.locator("#failure")).to_contain_text("not up to date. Your login has ended.")
    assert page.get_by_label("Password").count() == 0
