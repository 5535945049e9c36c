"""Training stops using, showing and counting whoever was erased or withdrew."""

import pytest

from identification.services import erasure, subjects
from tests import photos
from tests.site.conftest import work
from training.engine.train.loop import Trainer
from training.services import datasets, runs

pytestmark = pytest.mark.erasure


@pytest.fixture
def leaver(enrol):
    enrol("Stays", photos.admiral())
    return enrol("Leaves", photos.astronaut())


@pytest.fixture
def ours(admin, leaver):
    dataset = datasets.from_gallery(admin, "Ours")
    datasets.resplit(admin, dataset, 0, 0, 0)
    return dataset


@pytest.mark.parametrize("leave", [subjects.end_consent, erasure.erase_subject])
def test_a_run_goes_on_without_someone_who_leaves(admin, leaver, ours, monkeypatch, leave):
    learn = Trainer._learn
    faces_at_each_step = []

    def learn_then_leave(trainer, batch):
        learn(trainer, batch)
        faces_at_each_step.append(len(trainer.stream.patches))
        if len(faces_at_each_step) == 1:
            leave(admin, leaver)

    monkeypatch.setattr(Trainer, "_learn", learn_then_leave)
    run = runs.launch(admin, ours, "coordinatenet", epochs=6, batch=2)
    work()
    run.refresh_from_db()
    assert (run.job.state, run.model.card["training"]["images"]) == ("done", 1)
    assert faces_at_each_step == [2, 1, 1, 1]
    assert "Leaving out" in run.log
    assert [preview.image.photo.subject.name for preview in run.previews.all()] == ["Stays"]


def test_a_data_set_hides_and_marks_the_images_of_someone_who_withdrew(admin, client, leaver, ours):
    image = ours.images.get(photo__subject=leaver)
    subjects.end_consent(admin, leaver)
    page = client.get(ours.get_absolute_url())
    assert (page.context["dataset"].size, page.context["dataset"].train) == (1, 1)
    assert "1 image is not shown" in page.text
    assert image.image_url not in page.text
    for address in (image.image_url, image.get_absolute_url(), f"/api/v1/images/{image.pk}/"):
        assert client.get(address).status_code == 404
    answer = client.get(f"/api/v1/datasets/{ours.pk}/").json()
    assert (answer["size"], answer["withdrawn"]) == (1, 1)
