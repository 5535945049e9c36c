"""Scores, thresholds and decisions, on made-up templates."""

import json
import math
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from safetensors.numpy import save_file

from dfi.errors import ModelError
from dfi.keypoints import cards
from dfi.keypoints.occlusion import OCCLUSIONS, Occlusion
from dfi.keypoints.points import HEAD
from dfi.matching import calibration, decisions, fitting, matcher, thresholds
from dfi.matching.decisions import Candidate, decide
from dfi.matching.matcher import Matcher
from dfi.matching.thresholds import Thresholds
from dfi.recognition import quality
from dfi.recognition.specs import RecogniserSpec
from dfi.recognition.templates import Template, unit
from dfi.runtime import hub

SHIPPED = calibration.read(calibration.SHIPPED)
# Of vectors that are uniform on the sphere, which need no whitening.
UNIFORM = calibration.Calibration(tails=np.tile([0, 128**-0.5], (4, 4, 1)))


def template(seed, occlusion=Occlusion.NONE, **changes):
    rng = np.random.default_rng(seed)
    points = 100 * HEAD[:, :2] + rng.normal(0, 2, (14, 2))
    return replace(Template(points, occlusion, unit(rng.normal(size=(2, 128)))), **changes)


def mixed(one, other, share):
    """A face whose cosine with `other` is about `share`."""
    vectors = math.sqrt(1 - share**2) * one.vectors + share * other.vectors
    return replace(one, vectors=unit(vectors))


def look_alike(seed):
    """Any two of these have a cosine of about 0.2."""
    return mixed(template(seed), template(10**6), 0.45)


def turned(degrees):
    angle = math.radians(degrees)
    return 100 * HEAD @ [[math.cos(angle), 0], [0, 1], [math.sin(angle), 0]]


def enrolled(templates, fitted=UNIFORM):
    gallery = Matcher(fitted)
    gallery.extend([(number, number, one) for number, one in enumerate(templates)])
    return gallery


def pair_score(one, other, fitted=SHIPPED):
    return matcher.compare(fitted, one, other).candidates[0].score


@given(
    st.lists(st.tuples(st.booleans() | st.just(True), st.integers(0, 7)), max_size=40),
    st.sampled_from(OCCLUSIONS),
)
def test_after_any_adding_and_removing_a_gallery_ranks_as_one_photo_at_a_time_would(steps, worn):
    gallery, kept, probe = Matcher(SHIPPED), {}, template(999, worn)
    for photo, (adding, subject) in enumerate(steps):
        if adding:
            kept[photo] = subject, template(photo, OCCLUSIONS[photo % 4])
            gallery.add(subject, photo, kept[photo][1])
        else:
            gallery.remove(subject)
            kept = {key: value for key, value in kept.items() if value[0] != subject}

    best = {}
    for photo, (subject, _) in sorted(kept.items(), key=lambda row: -pair_score(row[1][1], probe)):
        best.setdefault(subject, photo)
    ranked = gallery.identify(probe, 3).candidates
    assert [(one.subject, one.photo) for one in ranked] == list(best.items())[:3]


def test_one_subject_with_many_photos_does_not_crowd_out_the_next():
    gallery = Matcher(SHIPPED)
    gallery.extend([("many", photo, template(1)) for photo in range(100)])
    gallery.add("one", 100, template(2))
    assert [one.subject for one in gallery.identify(template(1), 2).candidates] == ["many", "one"]


FACES = {
    "plain": template(1),
    "small": template(1, points=template(1).points / 3),
    "sunglasses": template(1, Occlusion.EYES),
    "small sunglasses": template(1, Occlusion.EYES, points=template(1).points / 3),
    "mask": template(1, Occlusion.LOWER),
    "both": template(1, Occlusion.BOTH),
    "blurred": template(1, sharpness=0.15),
    "profile": template(1, points=turned(70)),
}


@pytest.mark.parametrize(
    ("probe", "photos", "decision"),
    [
        ("small", ["small"], "review"),
        ("small", ["plain"], "match"),
        ("plain", ["small"], "match"),
        ("sunglasses", ["sunglasses"], "review"),
        ("sunglasses", ["sunglasses", "plain"], "match"),
        ("small sunglasses", ["plain"], "review"),
        ("plain", ["small sunglasses"], "review"),
        ("mask", ["mask"], "match"),
        ("plain", ["blurred"], "review"),
        ("plain", ["profile"], "review"),
        ("plain", ["profile", "plain"], "match"),
        ("profile", ["plain"], "review"),
    ],
)
def test_the_enrolled_photo_is_judged_as_well_as_the_probe(probe, photos, decision):
    gallery = Matcher(SHIPPED)
    gallery.extend([("same", name, FACES[name]) for name in photos])
    assert gallery.identify(FACES[probe], 2).decision == decision
    assert gallery.verify(FACES[probe], "same").decision == decision


@given(st.sampled_from(list(FACES)), st.sampled_from(list(FACES)), st.sampled_from([0, 0.5, 1]))
def test_a_comparison_is_the_same_in_either_order(first, second, share):
    one = FACES[first]
    other = replace(FACES[second], vectors=mixed(template(2), one, share).vectors)
    forth, back = matcher.compare(SHIPPED, one, other), matcher.compare(SHIPPED, other, one)
    assert forth.decision == back.decision
    assert forth.candidates[0].score == pytest.approx(back.candidates[0].score, abs=1e-5)


@pytest.mark.parametrize("poor", [{"sharpness": 0.2}, {"points": turned(54)}, {"norm": 7}])
def test_two_poor_faces_lose_score_but_one_beside_a_good_face_does_not(poor):
    fitted = replace(UNIFORM, norms=np.full(4, 11.0))
    good = pair_score(template(1), template(1), fitted)
    assert pair_score(template(1, **poor), template(1), fitted) == pytest.approx(good)
    assert pair_score(template(1, **poor), template(1, **poor), fitted) < good - 0.05


@pytest.mark.parametrize("degrees", [0, 20, -45, 80])
def test_the_turn_of_an_average_head_is_measured_exactly(degrees):
    assert quality.turn(turned(degrees) + 300) == pytest.approx(abs(degrees), abs=0.1)


@pytest.mark.parametrize(("alike", "others"), [(10, 0), (300, 0), (300, 3000)])
def test_strangers_are_not_named_in_a_group_of_look_alikes(alike, others):
    gallery = enrolled([*map(look_alike, range(alike)), *map(template, range(9000, 9000 + others))])
    judgements = [gallery.identify(look_alike(seed), 1) for seed in range(5000, 5400)]
    unraised = thresholds.for_search(UNIFORM, len(gallery)).match
    assert sum(one.candidates[0].score >= unraised for one in judgements) > 8
    assert sum(one.decision == "match" for one in judgements) <= 4
    assert sum(one.decision == "review" for one in judgements) <= 0.3 * len(judgements)
    assert gallery.identify(mixed(template(7777), look_alike(3), 0.75), 1).decision == "match"
    assert decisions.is_crowded([one.allowance for one in judgements])


def test_an_ordinary_gallery_is_not_called_crowded():
    gallery = enrolled(map(template, range(300)))
    allowances = [gallery.identify(template(seed), 1).allowance for seed in range(500, 520)]
    assert not decisions.is_crowded(allowances)


@pytest.mark.parametrize("people", [2, 5, 300])
def test_a_person_enrolled_again_and_again_does_not_move_the_thresholds(people):
    everyone = [template(seed) for seed in range(people)]
    probe = mixed(template(777), everyone[0], 0.6)
    doubled = enrolled([*everyone, everyone[1], everyone[1]])
    before, after = enrolled(everyone).identify(probe, 1), doubled.identify(probe, 1)
    assert after.decision == "match"
    assert after.thresholds.match == pytest.approx(before.thresholds.match, abs=0.03)
    assert "More than one" in doubled.identify(everyone[1], 1).reason


def test_leaving_a_subject_out_is_as_if_they_were_not_enrolled():
    everyone = [look_alike(seed) for seed in range(30)]
    left_out = enrolled(everyone).identify(everyone[-1], 30, without=29)
    never_there = enrolled(everyone[:-1]).identify(everyone[-1], 30)
    assert [one.subject for one in left_out.candidates] == [
        one.subject for one in never_there.candidates
    ]
    assert left_out.thresholds.match == pytest.approx(never_there.thresholds.match)


def test_within_one_probe_only_the_best_face_matches_a_subject():
    gallery = enrolled([template(1), template(2)])
    faces = [mixed(template(5), template(1), 0.8), template(1), template(2), template(1)]
    judged = decisions.match_each_subject_once([gallery.identify(face, 1) for face in faces])
    assert [one.decision for one in judged] == ["review", "match", "match", "review"]
    assert "Another face" in judged[0].reason


def test_star_net_scores_are_minus_tau():
    ranked = enrolled(map(template, range(5))).identify(template(3, vectors=None), 5).candidates
    assert ranked[0].subject == 3
    assert [one.score for one in ranked] == pytest.approx([-one.tau for one in ranked], abs=1e-5)


@given(st.integers(0, 99), st.sampled_from(OCCLUSIONS), st.floats(0, 1), st.floats(0, 30))
def test_a_template_survives_packing(seed, occlusion, sharpness, norm):
    made = template(seed, occlusion, sharpness=sharpness, norm=norm)
    back = Template.unpack(made.points, occlusion, made.pack())
    assert back.vectors == pytest.approx(made.vectors, abs=1e-6)
    assert (back.sharpness, back.norm) == pytest.approx((sharpness, norm), abs=1e-5)


def test_the_shipped_calibration_belongs_to_the_shipped_model_alone():
    assert cards.SHIPPED.stat().st_size <= 8_000_000
    assert SHIPPED.keypoints == cards.shipped_digest()
    sface = RecogniserSpec(cards.SHIPPED, hub.SFACE.sha256, calibration=calibration.SHIPPED)
    assert calibration.supplied(cards.shipped_digest(), sface).is_fitted
    assert not calibration.supplied("other", sface).is_fitted
    assert not calibration.supplied(SHIPPED.keypoints, replace(sface, identity="other")).is_fitted


def test_a_calibration_of_format_1_keeps_its_thresholds_and_a_later_format_is_refused(tmp_path):
    def write(number):
        arrays = {
            "means": np.zeros((4, 4, 128), np.float32),
            "projections": np.tile(np.eye(128, dtype=np.float32), (4, 1, 1)),
            "tails": np.tile(np.float32([0.1, 0.06]), (4, 4, 1)),
        }
        about = {"format": number, "keypoints": "k", "recogniser": "r"}
        save_file(arrays, tmp_path / "file", {"dfi": json.dumps(about)})
        return tmp_path / "file"

    old = calibration.read(write(1))
    for decades in (3, 4, 5, 6, 7):
        assert -1e-6 < old.score_exceeded(10**-decades) - (0.1 + 0.06 * decades) < 0.015
    assert enrolled([template(1)], old).identify(FACES["mask"], 1).decision == "match"
    with pytest.raises(ModelError, match="format 3"):
        calibration.read(write(3))


def test_the_threshold_rises_with_the_gallery_but_has_a_floor():
    small, medium, large = (thresholds.for_search(SHIPPED, size).match for size in (3, 300, 30_000))
    assert small == medium < large


def test_a_study_can_raise_the_threshold_of_a_pair_but_not_lower_it():
    lowered, usual, raised = (
        thresholds.for_pair(replace(SHIPPED, margin=margin)).match for margin in (-0.1, 0, 0.1)
    )
    assert lowered == usual == pytest.approx(raised - 0.1)


def test_a_fitted_threshold_holds_on_other_strangers():
    rng = np.random.default_rng(0)

    def strangers(occlusions):
        vectors = unit(rng.normal(0.3, np.linspace(0.2, 2, 128), (len(occlusions), 2, 128)))
        points = template(0).points
        return [Template(points, *pair, norm=10) for pair in zip(occlusions, vectors, strict=True)]

    fitted = fitting.from_cohort(fitting.Cohort(np.arange(2400) // 4, strangers(OCCLUSIONS * 600)))
    gallery = enrolled(strangers([Occlusion.NONE] * 300), fitted)
    best = np.array([gallery.scores(one).max() for one in strangers([Occlusion.LOWER] * 1500)])
    assert 0.01 < (best > fitted.score_exceeded(0.05 / 300)).mean() < 0.07
    assert (best > thresholds.for_search(fitted, 300).match).mean() <= 0.004


@pytest.mark.parametrize(
    ("scores", "changes", "decision", "reason"),
    [
        ([0.8, 0.1], {}, "match", ""),
        ([0.8, 0.6], {}, "match", ""),
        ([0.29], {}, "no_match", "strangers"),
        ([], {}, "no_match", "Nobody is enrolled"),
        ([0.49], {}, "review", "too low"),
        ([0.8, 0.75], {}, "review", "More than one"),
        ([0.8], {"probe": template(1, points=template(1).points / 9)}, "review", "too small"),
        ([0.8], {"probe": FACES["both"]}, "review", "covered"),
        ([1.0], {"thresholds": None}, "review", "not calibrated"),
        ([1.0], {"probe": template(1, vectors=None)}, "review", "Star-net"),
    ],
)
def test_any_doubt_is_review(scores, changes, decision, reason):
    candidates = [Candidate(0, 0, score, 0, score) for score in scores]
    given = {"probe": template(1), "thresholds": Thresholds(0.3, 0.5), **changes}
    made, why = decide(candidates=candidates, **given)
    assert made == decision
    assert reason in why
