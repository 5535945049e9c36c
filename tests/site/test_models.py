from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pytest
import torch
from django.core.management import call_command
from onnx.reference import ReferenceEvaluator

from dfi.keypoints import cards
from dfi.keypoints.networks import files
from dfi_web.jobs import runner
from dfi_web.jobs import services as jobs
from dfi_web.jobs.models import Job
from identification import serving
from identification.models import Index, ModelVersion, Photo, StoredTemplate, SubjectChange
from identification.services import erasure
from identification.serving import indexing
from tests import photos
from tests.site.conftest import ranked, work
from training.models import Run
from training.services import evaluations, runs, studies

pytestmark = pytest.mark.training


@pytest.fixture
def shipped():
    return serving.current().index.model


@pytest.fixture
def uploaded(admin, tmp_path):
    def uploaded(network, architecture="compact"):
        files.save(
            network,
            replace(
                cards.read(cards.SHIPPED),
                architecture=architecture,
                width=network.width,
                name="New",
            ),
            tmp_path / "m",
        )
        serving.upload(admin, photos.upload((tmp_path / "m").read_bytes()))
        work()
        return ModelVersion.objects.get(name="New")

    return uploaded


def activate(admin, model):
    job = serving.activate(admin, model)
    work()
    assert Job.objects.get(pk=job.pk).state == "done"
    return serving.current()


def test_a_cancelled_run_resumes_from_where_it_stopped(
    dataset, admin, shipped, client, monkeypatch
):
    run = runs.launch(admin, dataset, "fine-tune", start_from=shipped, epochs=8, batch=2)
    report = runner.Claim.report
    with monkeypatch.context() as patch:
        patch.setattr(
            runner.Claim, "report", lambda *given: (jobs.cancel(admin, run.job), report(*given))
        )
        work()
    run.refresh_from_db()
    stopped = run.status["epoch"]
    assert (run.job.state, run.model, 0 < stopped < 8) == ("cancelled", None, True)
    client.post(f"/training/runs/{run.pk}/resume/")
    work()
    run = Run.objects.get()
    assert f"Resumed from the checkpoint at epoch {stopped:.1f}" in run.log
    assert (run.job.state, run.history[-1]["epoch"], run.checkpoint.name) == ("done", 8, "")
    assert "Public domain." in run.model.card["licence"]
    assert shipped.card["licence"] in run.model.card["licence"]
    assert runs.estimate(runs.plan(dataset, "fine-tune", shipped))[1]
    assert run.name in client.get(f"/training/runs/nme.svg?id={run.pk}").content.decode()


@pytest.mark.parametrize(
    ("settings_", "cause"),
    [({"device": "cuda"}, "no CUDA device"), ({"rate": 1e5, "width": 0.06}, "diverged")],
)
def test_a_run_fails_with_its_cause(dataset, admin, settings_, cause, monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    run = runs.launch(admin, dataset, "paper", batch=2, **settings_)
    work()
    assert cause in Job.objects.get(pk=run.job_id).error


def test_an_evaluation_gives_tables_charts_and_the_worst_images(dataset, admin, shipped, client):
    wrong = dataset.images.first()
    wrong.points[10][1] += 6
    wrong.save()
    rows = [evaluations.evaluate(admin, shipped, dataset, split) for split in ("", "test")]
    work()
    assert rows[0].worst.first().image == wrong
    query = f"?id={rows[0].pk}&id={rows[1].pk}"
    table = (
        client.get(f"/training/evaluations/points.csv{query}")
        .content.decode("utf-8-sig")
        .splitlines()
    )
    assert table[11].startswith("P11 nose,90.0,90.0,100.0,")
    chart = ElementTree.fromstring(
        client.get(f"/training/evaluations/accuracy-11.svg{query}").content
    )
    assert "P11 nose" in "".join(chart.itertext())
    assert b"Evaluations compared" in client.get(f"/training/evaluations/{query}").content


@pytest.mark.shared
def test_a_study_reports_both_methods_by_disguise_and_background(zoo, imported, admin, client):
    pictures = {
        f"people/{n}/{pose}.jpg": photos.london(n, pose)
        for n in range(1, 7)
        for pose in ("neutral", "smiling")
    }
    study = studies.study(admin, imported(pictures), per_disguise=1)
    work()
    study.refresh_from_db()
    plain, *disguised = study.summary["groups"]
    assert (plain["appearance"]["first"], plain["appearance"]["probes"], len(disguised)) == (
        6,
        6,
        22,
    )
    assert plain["star-net"]["probes"] == 6
    assert plain["star-net"]["ranks"][0] == pytest.approx(100 * plain["star-net"]["first"] / 6)
    assert b"quoted" in client.get(study.get_absolute_url()).content


@pytest.mark.shared
def test_a_model_that_agrees_keeps_the_calibration_and_the_previous_can_be_restored(
    zoo, enrol, search, admin, shipped, uploaded
):
    for number in (1, 2, 3):
        enrol(str(number), photos.london(number))
    service = activate(admin, uploaded(files.load(cards.SHIPPED)))
    found = search(photos.london(2, "smiling"))
    assert "holds" in service.index.calibration_note
    assert (found.model, found.faces.get().subject.name) == ("New", "2")
    assert set(StoredTemplate.objects.values_list("index", flat=True)) == {service.index_id}
    assert activate(admin, service.previous).index.model == shipped


@pytest.mark.shared
@pytest.mark.parametrize(
    "architecture", ["compact", "coordinatenet", "spatialnet", "spatial-fusion"]
)
def test_any_network_can_be_activated_but_a_poor_one_matches_nobody(
    zoo, enrol, search, admin, uploaded, architecture
):
    for number in (1, 2, 3):
        enrol(str(number), photos.london(number))
    service = activate(admin, uploaded(files.build(architecture, 0.06), architecture))
    assert "Not calibrated" in service.index.calibration_note
    assert search(photos.london(1)).faces.get().decision == "review"


def test_a_useless_model_spoils_no_photo_and_no_later_index(enrol, admin, shipped, uploaded):
    before = enrol("Astronaut", photos.astronaut()).photos.get()
    useless = files.build("coordinatenet", 0.06)
    torch.nn.init.constant_(useless.dense[-1].bias, 0.4)
    activate(admin, uploaded(useless, "coordinatenet"))
    during = enrol("Again", photos.encoded(photos.astronaut(), "PNG")).photos.get()
    assert np.linalg.norm(during.point_array - before.point_array, axis=1).min() > 20
    activate(admin, shipped)
    for photo in Photo.objects.all():
        assert photo.point_array == pytest.approx(before.point_array, abs=2.5)


def test_what_changes_during_a_reindex_is_in_the_new_index(
    enrol, search, admin, uploaded, monkeypatch
):
    changes = [enrol("Erased", photos.retaken(photos.admiral()))]
    enrol("Astronaut", photos.astronaut())
    model, switch = uploaded(files.load(cards.SHIPPED)), indexing._switch

    def change_then_switch(claim, index):
        while changes and index.templates.exists():
            assert search(photos.admiral()).model != "New"
            erasure.erase_subject(admin, changes.pop())
            enrol("Admiral", photos.admiral())
        return switch(claim, index)

    monkeypatch.setattr(indexing, "_switch", change_then_switch)
    activate(admin, model)
    assert not changes
    found = search(photos.admiral())
    assert (found.model, ranked(found)) == ("New", ["Admiral", "Astronaut"])


@pytest.mark.parametrize("chosen", [False, True])
def test_an_upgrade_replaces_the_earlier_shipped_model_unless_it_was_chosen(
    admin, shipped, uploaded, chosen
):
    earlier = uploaded(files.load(cards.SHIPPED))
    ModelVersion.objects.filter(pk=earlier.pk).update(shipped=True)
    Index.objects.update(model=earlier, calibration_note="A sentence, which decides nothing.")
    if chosen:
        activate(admin, earlier)
    serving.keep_current()
    work()
    assert serving.current().index.model == (earlier if chosen else shipped)


def test_an_index_from_0_1_0_is_pinned_if_it_had_a_calibration_note(shipped):
    noted = Index.objects.create(model=shipped, calibration_note="Not calibrated.")
    serving.subject_changed(7)
    call_command("migrate", "identification", "0002", verbosity=0)
    call_command("migrate", verbosity=0)
    assert dict(Index.objects.values_list("pk", "pinned")) == {
        serving.current().index_id: False,
        noted.pk: True,
    }
    assert list(SubjectChange.objects.values_list("subject", "revision")) == [(7, 1)]


def test_only_safetensors_is_accepted(client):
    job = client.post(
        "/api/v1/models/upload/", {"file": photos.upload(b"\x80\x02pickle", "m.pt")}
    ).json()
    assert (job["state"], job["error"]) == ("failed", "Not a safetensors file, or a damaged one.")


def test_the_onnx_export_gives_the_networks_points(shipped, client):
    client.post(f"/api/v1/models/{shipped.pk}/onnx/")
    session = ReferenceEvaluator(client.get(f"/api/v1/models/{shipped.pk}/onnx/").getvalue())
    crops = photos.astronaut()[None, 55:183, 160:288].transpose(0, 3, 1, 2).astype(np.float32)
    expected = files.load(cards.SHIPPED)(torch.from_numpy(crops)).points.detach().numpy()
    assert session.run(["points"], {"crops": crops})[0] == pytest.approx(expected, abs=1e-4)
    assert (
        client.get(f"/training/models/{shipped.pk}/model.safetensors").getvalue()
        == cards.SHIPPED.read_bytes()
    )
