"""Studies on files: their protocols, their figures and `dfi study`."""

import csv
import json
import subprocess
import sys
import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from django.core.management import call_command
from sklearn import metrics

from dfi.errors import InputError
from dfi.keypoints.occlusion import Occlusion
from dfi.keypoints.points import HEAD
from dfi.matching import calibration
from dfi.matching.calibration import Calibration
from dfi.media import images
from dfi.media.portraits import Portrait
from dfi.recognition.templates import Template, unit
from tests import photos
from tests.settings import ZOO
from training.engine.data.formats import pairs, portraits
from training.engine.evaluation import faces, protocols, studies
from training.engine.evaluation.faces import StudiedFace, Use
from training.engine.evaluation.protocols import StudyError
from training.engine.evaluation.summaries import StudySummary
from training.engine.reporting import scores
from training.engine.reporting.standard import StandardReport


def photo(name, person, role="", disguise="", **tags):
    return Portrait(name, None, person, disguise, role, tags)


def names(among):
    return [portrait.name for portrait in among]


def crowd(count):
    return [photo(f"crowd {number}", f"crowd {number}") for number in range(count)]


def test_roles_say_what_is_enrolled_and_what_searches():
    gallery, probes = protocols.by_role(
        [
            photo("a1", "a", "probe"),
            photo("a2", "a"),
            photo("a3", "a", "gallery", "mask"),
            photo("a4", "a", "gallery"),
            photo("b1", "b", "probe"),
            photo("b2", "b", disguise="mask"),
            photo("b3", "b"),
            photo("stranger", "c", "probe"),
            photo("only masked", "d", disguise="mask"),
            photo("unnamed", ""),
            photo("unnamed in the gallery", "", "gallery"),
        ]
    )
    assert names(gallery) == ["a3", "a4", "b3", "unnamed in the gallery"]
    assert names(probes) == ["a1", "a2", "b1", "b2", "stranger"]


def test_distractors_are_another_sets_gallery_without_the_sets_own_people():
    own = [photo("a1", "Ann"), photo("a2", "Ann"), photo("s", "Stranger", "probe")]
    others = [photo("1", "ANN"), photo("2", "stranger"), photo("3", "Bo"), photo("4", "Bo")]
    others += [photo(f"unnamed {number}", "") for number in range(3)]
    protocol = protocols.arrange(own, others)
    assert names(protocol.distractors) == ["3", "unnamed 0", "unnamed 1", "unnamed 2"]
    with pytest.raises(StudyError, match="five people"):
        protocols.arrange(own, others[:-1])
    with pytest.raises(StudyError, match="add nobody"):
        protocols.arrange(own + crowd(5), own)


def face(use, person, vector, name="", **tags):
    """A face with a made-up vector, or without one a photo in which none was found."""
    template = None
    if vector is not None:
        vectors = np.tile(unit(np.array(vector, "f4")), (2, 1))
        template = Template(100 * HEAD[:, :2] + 200, Occlusion.NONE, vectors)
    return StudiedFace(photo(name or person, person, **tags), use, template)


@pytest.fixture
def made_up():
    """Five people along the axes. `a` has a second photo, and `f` one without a face."""
    axes = np.eye(7)
    enrolled = [face(Use.GALLERY, person, axes[row]) for row, person in enumerate("abcde")]
    enrolled += [face(Use.GALLERY, "a", axes[5], "=second"), face(Use.GALLERY, "f", None)]
    probes = [
        face(Use.PROBE, "a", 4 * axes[5] + 3 * axes[1], light="day"),  # first, by the second photo
        face(Use.PROBE, "b", 3 * axes[0] + 3 * axes[5] + axes[1], light="night"),  # second
        face(Use.PROBE, "c", None, light="night"),
        face(Use.PROBE, "f", axes[6]),
        face(Use.PROBE, "stranger", axes[2]),
    ]
    return studies.ScoredFaces(enrolled + probes, None, Calibration())


def test_people_are_ranked_by_their_best_photo_and_a_lost_face_is_a_miss(made_up):
    summary = studies.summary_of(made_up)
    everyone = summary.searches[0]
    assert (summary.people, summary.gallery.photos, summary.gallery.no_face) == (5, 7, 1)
    assert (everyone.probes, everyone.unenrolled, everyone.no_face) == (4, 1, 2)
    assert everyone.ranks == [1, 2, 2, 2, 2]
    assert (everyone.verification.genuine, everyone.verification.impostor) == (5, 30)
    assert (everyone.open_set.genuine, everyone.open_set.impostor) == (4, 5)
    by_light = {one.name: one.ranks[:2] for one in summary.searches if one.column == "light"}
    assert by_light == {"light: day": [1, 1], "light: night": [0, 1], "light: none": [0, 0]}
    assert StudySummary.from_dict(json.loads(json.dumps(summary.to_dict()))) == summary


def test_without_a_calibration_scores_are_raw_cosines_and_nothing_is_decided(made_up):
    summary = studies.summary_of(made_up)
    assert (summary.default_threshold, summary.offers) == (None, [])
    assert "decisions" not in [table.key for table in StandardReport.of(summary).tables()]
    rows = list(csv.DictReader("".join(scores.csv_parts(made_up, top=2)).splitlines()))
    of_a = {row["reference"]: (row["same"], float(row["score"])) for row in rows[:3]}
    assert of_a == {
        "a": ("1", 0),
        "b": ("0", pytest.approx(0.6)),
        "'=second": ("1", pytest.approx(0.8)),
    }
    assert {row["score"] for row in rows if row["probe"] == "c"} == {""}


def test_a_rate_that_the_pairs_cannot_support_is_no_number(made_up):
    report = StandardReport.of(studies.summary_of(made_up))
    (table,) = [table for table in report.tables() if table.key == "verification"]
    assert table.text_rows[0] == ["all probes", "5", "30", *["not measurable"] * 6]
    header, row, *_ = table.csv().splitlines()
    assert row == "all probes,5,30" + "," * 21  # the EER, and four columns for each of five rates
    assert header.endswith("TAR at FAR 0.0001% (95% high),TAR at FAR 0.0001% (count)")
    (roc,) = [chart for chart in report.charts() if chart.key == "roc"]
    assert roc.lines["all probes"][0][0] == 10  # percent: three of the 30 impostor pairs


def test_memory_grows_with_the_photos_and_not_with_their_pairs():
    rng = np.random.default_rng(0)
    enrolled = [face(Use.GALLERY, f"{n}", rng.normal(size=4)) for n in range(3000)]
    probes = [face(Use.PROBE, f"{n}", rng.normal(size=4)) for n in range(400)]
    tracemalloc.start()
    summary = studies.summary_of(studies.ScoredFaces(enrolled + probes, None, Calibration()))
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert summary.searches[0].verification.impostor == 400 * 2999
    assert peak < 4 * 400 * 3000  # the scores alone, as float32


@pytest.mark.models
def test_the_labelled_face_is_scored_and_not_the_main_one(pipeline, tmp_path):
    main, other = pipeline.faces(photos.both())
    labels = photos.sheet({"both.png": other.points + 2})
    photos.written(tmp_path, {"both.png": photos.encoded(photos.both(), "PNG"), "a.csv": labels})
    (portrait,), _ = portraits.load(tmp_path)
    (studied,) = faces.describe(pipeline, protocols.Protocol(gallery=[portrait]))
    assert studied.template.points == pytest.approx(other.points, abs=0.5)
    assert faces.template_of(pipeline, photos.both(), None).points == pytest.approx(main.points)
    assert faces.template_of(pipeline, photos.both(), other.points + np.array([0, 250])) is None


def test_a_folder_gives_each_photo_its_person_role_and_tags(tmp_path):
    blank = np.zeros((32, 32, 3), np.uint8)
    labels = "path,person,role,disguise,Light\n1.jpg,Ann,Gallery,none,day\n2.jpg,ann,probe,Mask,\n"
    files = {"1.jpg": blank, "2.jpg": blank, "3.jpg": blank, "notes.txt": "", "labels.csv": labels}
    found, skipped = portraits.load(photos.written(tmp_path, files))
    assert [(one.person, one.role, one.disguise, one.tags) for one in found] == [
        ("Ann", "gallery", "", {"light": "day"}),
        ("Ann", "probe", "mask", {}),
        ("", "", "", {}),
    ]
    assert [name for name, _ in skipped] == ["notes.txt"]


def rows_of(path):
    with path.open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


@pytest.fixture
def london(tmp_path, settings):
    """Eight people in one folder each. One smiling photo is filed under the wrong person."""
    settings.MODEL_DIR = ZOO
    files = {
        f"{n}/{pose}.jpg": photos.london(n, pose)
        for n in range(1, 9)
        for pose in ("neutral", "smiling")
    }
    files["1/wrong.jpg"] = photos.encoded(images.as_pixels(photos.london(2, "smiling"))[:, ::-1])
    return photos.written(tmp_path / "london", files)


@pytest.mark.shared
def test_the_command_writes_figures_that_follow_from_its_scores(london, tmp_path, capsys):
    crowd = photos.written(tmp_path / "crowd", {f"{n}.jpg": photos.london(n) for n in range(9, 15)})
    lines = [f"{a}/neutral,{b}/smiling" for a in range(1, 9) for b in range(1, 9)]
    lines += [f"{n}/smiling,{n}/neutral" for n in range(1, 9)] * 3 + ["1/neutral,absent"]
    (tmp_path / "pairs.csv").write_text("\n".join(["first,second", *lines]))
    out = tmp_path / "out"
    call_command("study", london, out=out, distractors=crowd, pairs=tmp_path / "pairs.csv")

    said = " ".join(capsys.readouterr().out.split())
    assert "14 photos, of which 6 are distractors" in said
    assert "Of 89 listed pairs, 88 were compared" in said
    (ranks,), (decisions,) = rows_of(out / "ranks.csv"), rows_of(out / "decisions.csv")
    assert (ranks["Probes"], ranks["Misses"]) == ("9", "1")
    assert (decisions["Named rightly (count)"], decisions["Named wrongly"]) == ("8", "1")
    (suspect,) = rows_of(out / "suspects.csv")
    assert (suspect["Probe"], suspect["Resembles"]) == ("1/wrong.jpg", "2/neutral.jpg")
    (listed,) = rows_of(out / "pair-accuracy.csv")
    assert (listed["Pairs"], listed["Accuracy (%)"], listed["Impostors matched"]) == (
        "88",
        "100.0",
        "0",
    )

    rows = [row for row in rows_of(out / "scores.csv") if row["protocol"] == "search"]
    far, tar, _ = metrics.roc_curve(*([float(row[n]) for row in rows] for n in ("same", "score")))
    curve = StudySummary.from_dict(json.loads((out / "summary.json").read_text())).searches[0]
    assert len(rows) == 9 * 14
    for point in curve.verification.points:
        assert point.accepted / 9 == pytest.approx(tar[far <= point.rate].max())
    with np.load(out / "templates.npz", allow_pickle=False) as arrays:
        assert arrays["role"][:23].tolist() == ["gallery"] * 8 + ["distractor"] * 6 + ["probe"] * 9
        assert np.linalg.norm(arrays["vectors"], axis=1) == pytest.approx(1)
    for chart in ("roc", "det", "ranks", "pair-roc"):
        assert f"({chart}.svg)" in (out / "report.md").read_text()
        assert b"<svg" in (out / f"{chart}.svg").read_bytes()


@pytest.mark.shared
def test_the_engine_studies_without_django_and_charts_an_earlier_study_too(london, tmp_path):
    first, second = tmp_path / "calibrated", tmp_path / "raw"
    call_command("study", london, out=first, calibration=calibration.SHIPPED)
    program = (
        "import sys; sys.modules['django'] = None; import training.engine.__main__ as m; m.main()"
    )
    arguments = ["study", london, "--out", second, "--raw", "--compare", first, "--format", "pdf"]
    environment = {"DFI_MODEL_DIR": str(ZOO), "HOME": str(tmp_path)}
    subprocess.run(
        [sys.executable, "-c", program, *arguments], check=True, cwd=photos.ROOT, env=environment
    )
    assert [row["Study"] for row in rows_of(second / "compared-ranks.csv")] == [
        str(first),
        str(second),
    ]
    assert (second / "compared-roc.pdf").read_bytes().startswith(b"%PDF")
    with np.load(second / "templates.npz") as arrays:
        vectors = dict(zip(arrays["name"], arrays["vectors"], strict=True))
    for row in rows_of(second / "scores.csv"):
        cosine = vectors[row["probe"]] @ vectors[row["reference"]]
        assert float(row["score"]) == pytest.approx(cosine, abs=1e-6)


@pytest.mark.shared
def test_without_a_recogniser_searches_and_pairs_are_scored_by_star_net(
    london, plain_pipeline, tmp_path
):
    found, _ = portraits.load(london)
    (tmp_path / "pairs.csv").write_text("first,second\n3/neutral,3/neutral\n3/neutral,4/smiling")
    protocol = protocols.arrange(found, pairs=pairs.read(tmp_path / "pairs.csv", found))
    summary, scored = studies.measure(plain_pipeline, plain_pipeline.calibration, protocol)
    assert (summary.methods[0], summary.is_calibrated) == ("star-net", False)
    assert summary.searches[0].ranks[0] == summary.groups[0].by_method["star-net"].first > 0
    itself, other = (comparison.score for comparison in scored.comparisons())
    assert itself == pytest.approx(0, abs=1e-5)
    assert other < -0.1
    scores.write_templates(scored, tmp_path / "templates.npz")
    with np.load(tmp_path / "templates.npz") as arrays:
        assert ("points" in arrays, "vectors" in arrays) == (True, False)


@pytest.mark.shared
def test_the_command_refuses_what_it_cannot_use_before_it_writes(london, tmp_path):
    other = replace(calibration.read(calibration.SHIPPED), recogniser="another")
    (tmp_path / "other").write_bytes(other.to_bytes())
    for options, message in (
        ({"calibration": tmp_path / "other"}, "fitted for other models"),
        ({"calibration": tmp_path / "absent"}, "does not exist"),
        ({"pairs": tmp_path / "absent"}, "absent: No such file"),
        ({"compare": [tmp_path]}, "holds no summary.json"),
        ({"distractors": london}, "add nobody"),
        ({"out": london / "out"}, "outside"),
    ):
        with pytest.raises(InputError, match=message):
            call_command("study", london, **{"out": tmp_path / "out"} | options)
    assert not (tmp_path / "out").exists()
