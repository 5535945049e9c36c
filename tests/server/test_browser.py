import numpy as np
import pytest
from playwright.sync_api import expect

from dfi import disguises
from tests import photos
from tests.photos import sheet
from tests.server.browsing import add_subject, choose, click, identify, inspect, log_in, sign_up
from tests.server.conftest import running, until

pytestmark = [pytest.mark.browser, pytest.mark.models]


@pytest.fixture(scope="module")
def enrolled_site(tmp_path_factory):
    """One site for the tests that need only an administrator and the two portraits enrolled."""
    with running(tmp_path_factory.mktemp("enrolled")) as site:
        site.sign_up()
        site.enrol("Astronaut", photos.retaken(photos.astronaut()))
        site.enrol("Admiral", photos.admiral())
        yield site


@pytest.fixture
def site(enrolled_site, page):
    log_in(page, enrolled_site)
    return enrolled_site


@pytest.fixture
def masked(samples):
    rng = np.random.default_rng(1)
    return disguises.wear(photos.astronaut(), samples[0].points, "mask", rng)[0]


def test_from_first_start_to_an_enrolled_subject(start, page):
    site = start()
    page.goto(site.url)
    expect(page.get_by_text("one-time link")).to_be_visible()
    inspect(page, "login")
    page.goto(site.setup_link)
    inspect(page, "setup")
    sign_up(page, site)
    inspect(page, "home-empty")

    add_subject(page, "Astronaut", photos.retaken(photos.astronaut()))
    expect(page.locator(".overlay circle")).to_have_count(14)
    add_subject(page, "Admiral", photos.both())
    expect(page.get_by_text("Which face is Admiral?")).to_be_visible()
    inspect(page, "question")
    views = [
        float(svg.get_attribute("viewBox").split()[0])
        for svg in page.locator("button .overlay").all()
    ]
    click(page, f"Face {np.argmax(views) + 1}")
    expect(page.locator(".overlay circle")).to_have_count(14)
    inspect(page, "subject")


def test_a_masked_probe_is_matched_confirmed_and_explained(site, page, masked):
    identify(page, masked=masked)
    expect(page.get_by_role("heading", name="Astronaut")).to_be_visible()
    expect(page.locator(".badge.large")).to_have_text("Match")
    expect(page.locator(".candidates strong")).to_have_text(["Astronaut", "Admiral"])
    expect(page.locator("figure .overlay circle")).to_have_count(14)
    expect(page.locator("figure .overlay circle.covered")).to_have_count(4)
    assert "%" not in page.locator("main").inner_text()
    inspect(page, "result")
    click(page, "Confirm")
    expect(page.get_by_role("heading", name="Astronaut, confirmed")).to_be_visible()
    click(page, "Star-net")
    expect(page.locator("tbody tr")).to_have_count(13)
    inspect(page, "star-net")


def test_a_batch_reports_on_each_file(site, page):
    identify(page, words=b"words", cup=photos.nobody(), two=photos.both())
    expect(page.locator("tbody tr")).to_contain_text(["Not an image.", "No face found.", "Admiral"])
    inspect(page, "batch")


def test_a_photo_can_be_taken_or_pasted(site, page):
    click(page, "Take a photo")
    click(page, "Use this shot")
    expect(page.locator(".prompt")).to_have_text("camera.jpg")
    page.evaluate(
        """() => {
            const clipboardData = new DataTransfer();
            clipboardData.items.add(new File(["x"], "pasted.png"));
            document.dispatchEvent(new ClipboardEvent("paste", { clipboardData }));
        }"""
    )
    expect(page.locator(".prompt")).to_have_text("2 files")
    inspect(page, "home")


def test_two_photos_are_compared(site, page, masked):
    click(page, "Compare two photos")
    choose(page, "First photo", a=masked)
    choose(page, "Second photo", b=photos.admiral())
    inspect(page, "compare")
    click(page, "Compare")
    expect(page.locator(".badge.large")).to_have_text("No match")
    inspect(page, "comparison")


def test_a_gallery_is_created(site, page):
    page.goto(f"{site.url}/galleries/")
    page.get_by_label("Gallery name").fill("Crew")
    click(page, "Create gallery")
    expect(page.get_by_role("link", name="Crew")).to_be_visible()
    inspect(page, "galleries")


def test_an_import_reports_on_each_file(site, page):
    page.goto(f"{site.url}/subjects/import/")
    choose(
        page,
        "Zip file",
        **{"people.zip": photos.zipped({"Twin/a.jpg": photos.admiral(), "Twin/b.txt": "words"})},
    )
    inspect(page, "import-new")
    click(page, "Preview")
    expect(page.locator("tbody tr")).to_contain_text(["New"])
    page.get_by_text("missing from this export").click()
    inspect(page, "import-preview")
    click(page, "Import")
    expect(page.locator("tbody tr")).to_contain_text(
        ["Looks like another subject", "Not an image."]
    )
    inspect(page, "import")
    click(page, "Open questions")
    inspect(page, "look-alike")
    click(page, "They are one person: merge")
    expect(page.get_by_label("Name or ID of the subject to keep")).to_have_value("Admiral")
    inspect(page, "merge")


def test_the_remaining_pages_fit_and_are_accessible(site, page):
    for path in [
        "subjects",
        "subjects/new",
        "subjects/questions",
        "subjects/1/edit",
        "subjects/1/consent",
        "subjects/1/merge",
        "subjects/1/erase",
        "photos/1/points",
        "photos/1/delete",
        "searches",
        "account",
        "account/password",
        "users",
        "users/new",
        "users/1",
        "audit",
        "workers",
    ]:
        page.goto(f"{site.url}/{path}/")
        inspect(page, path.replace("/", "-"))
    page.goto(f"{site.url}/api/v1/")
    expect(page.get_by_text("/api/v1/identify/")).to_be_visible()


def test_logging_out_ends_the_session(site, page):
    click(page, "Log out")
    page.goto(f"{site.url}/subjects/")
    expect(page.get_by_role("heading", name="Log in")).to_be_visible()


@pytest.fixture
def portraits_zip(samples):
    """Six people with two labelled photos each, a bare photo, and a file that is no photo."""
    labelled = {f"people/{n}/{pose}.jpg": samples[n % 2] for n in range(6) for pose in "ab"}
    files = {name: sample.read() for name, sample in labelled.items()}
    files["points.csv"] = sheet({name: sample.points for name, sample in labelled.items()})
    return photos.zipped(files | {"bare.jpg": photos.admiral(), "notes.txt": "words"})


@pytest.fixture
def training_site(start, page, portraits_zip):
    """A site of its own with one subject and the data set Portraits, whose page is open."""
    site = start().sign_up()
    site.enrol("Astronaut", photos.retaken(photos.astronaut()))
    archive = photos.upload(portraits_zip, "Portraits.zip")
    site.finished(site.call("datasets/import/", {"archive": archive}, wait=0)["job"])
    log_in(page, site)
    click(page, "Training")
    click(page, "Portraits")
    return site


def inspect_training_page(page, site, path):
    page.goto(f"{site.url}/training/{path}")
    inspect(page, "training-" + path.split("?")[0].replace("/", "-"))


def test_a_data_set_is_imported_and_annotated(site, page, portraits_zip):
    click(page, "Training")
    inspect(page, "datasets-empty")
    click(page, "Import a data set")
    choose(page, "Zip file", **{"Portraits.zip": portraits_zip})
    inspect(page, "dataset-new")
    click(page, "Import")
    expect(page.get_by_text("notes.txt")).to_be_visible()
    expect(page.locator(".tile .badge")).to_have_text(["Model-labelled"])
    inspect(page, "dataset")

    def nose():
        (row,) = site.query(
            "select labels, points ->> '$[10][0]', hidden ->> 10 from training_datasetimage where "
            "name = 'bare.jpg'"
        )
        return row

    click(page, "Annotate")
    _, before, _ = nose()
    inspect(page, "annotate")
    circle = page.locator('[data-point="10"]')
    circle.hover()
    box = circle.bounding_box()
    page.mouse.down()
    page.mouse.move(box["x"] + 45, box["y"] + 5, steps=3)
    page.mouse.up()
    dragged = until(lambda: nose()[0] == "confirmed" and nose()[1])
    assert dragged > before + 5
    for key in ("h", "Shift+ArrowLeft", "ArrowLeft", "z", "z"):
        page.keyboard.press(key)
    page.keyboard.press("n")
    expect(page.get_by_text("2 of 13")).to_be_visible()
    assert nose() == ("confirmed", dragged, 1)

    for path in ("datasets/from-gallery/", "datasets/1/split/", "datasets/1/disguise/"):
        inspect_training_page(page, site, path)


@pytest.mark.training
def test_a_model_is_trained_evaluated_and_put_in_service(training_site, page):
    click(page, "Train on it")
    page.get_by_text("More settings").click()
    page.get_by_label("Time limit in minutes").fill("0.3")
    page.get_by_label("Epochs").fill("9000")
    page.get_by_label("Learning rate").fill("0.00002")
    expect(page.locator("#estimate")).to_contain_text("About 18 seconds")
    inspect(page, "run-new")
    click(page, "Start training")
    curve = page.get_by_alt_text("Chart: Training loss")
    first = curve.get_attribute("src")
    expect(curve).not_to_have_attribute("src", first)
    expect(page.get_by_alt_text("Sample 1")).to_be_visible()
    assert page.locator("h1 .badge").inner_text() == "Under way"
    expect(page.locator("h1 .badge")).to_have_text("Done")
    inspect(page, "run")

    click(page, "Evaluate")
    inspect(page, "evaluation-new")
    click(page, "Evaluate")
    expect(page.get_by_role("heading", name="The worst images")).to_be_visible()
    assert page.locator("img.chart").count() == 15
    inspect(page, "evaluation")
    click(page, "The model")
    click(page, "Activate")
    expect(page.get_by_text("The shipped calibration was checked, and holds.")).to_be_visible()
    inspect(page, "model")
    identify(page, probe=photos.astronaut())
    expect(page.locator(".badge.large")).to_have_text("Match")
    expect(page.locator(".head").first).to_contain_text("Portraits fine-tune 1")

    for path in ("", "runs/?id=1", "evaluations/", "models/", "models/upload/"):
        inspect_training_page(page, training_site, path)


def test_a_study_sets_the_threshold(training_site, page):
    inspect_training_page(page, training_site, "studies/new/")
    page.get_by_label("Probes for each").fill("1")
    click(page, "Start")
    expect(page.get_by_role("heading", name="Five-way test")).to_be_visible()
    page.get_by_label("Strangers who may be named").select_option("0.005")
    click(page, "Set the threshold")
    expect(page.get_by_text("The next search uses this threshold.")).to_be_visible()
    inspect(page, "study")
    inspect_training_page(page, training_site, "studies/")
