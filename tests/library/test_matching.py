import math
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dfi.keypoints import cards
from dfi.keypoints.occlusion import VIEWS, Occlusion
from dfi.keypoints.points import HEAD
from dfi.matching import calibration
from dfi.matching.calibration import unit
from dfi.matching.decisions import decide
from dfi.matching.matcher import Candidate, Matcher, Template
from dfi.recognition.specs import RecogniserSpec
from dfi.runtime import hub

SHIPPED = calibration.read(calibration.SHIPPED)


def template(seed, cover=Occlusion.NONE):
    rng = np.random.default_rng(seed)
    return Template(
        100 * HEAD[:, :2] + rng.normal(0, 3, (14, 2)), cover, unit(rng.normal(size=(4, 128)))
    )


@given(
    st.lists(st.tuples(st.booleans() | st.just(True), st.integers(0, 7)), max_size=70),
    st.sampled_from(VIEWS),
)
def test_after_any_adding_and_removing_a_gallery_ranks_as_one_photo_at_a_time_would(steps, cover):
    gallery, kept, probe = Matcher(SHIPPED), {}, template(999, cover)
    for photo, (adding, subject) in enumerate(steps):
        if adding:
            kept[photo] = subject, template(photo, VIEWS[photo % 4])
            gallery.add(subject, photo, kept[photo][1])
        else:
            gallery.remove(subject)
            kept = {key: value for key, value in kept.items() if value[0] != subject}

    def score(one):
        view = one.occlusion | cover
        return SHIPPED.score(
            SHIPPED.project(one.vectors, one.occlusion, view)
            @ SHIPPED.project(probe.vectors, cover, view),
            cover,
            one.occlusion,
        )

    best = {}
    for photo, (subject, _) in sorted(kept.items(), key=lambda item: -score(item[1][1])):
        best.setdefault(subject, photo)
    assert [(one.subject, one.photo) for one in gallery.rank(probe, 3)] == list(best.items())[:3]


def test_one_subject_with_many_photos_does_not_crowd_out_the_next():
    gallery = Matcher(SHIPPED)
    for photo in range(100):
        gallery.add("many", photo, template(1))
    gallery.add("one", 100, template(2))
    assert [one.subject for one in gallery.rank(template(1), 2)] == ["many", "one"]


@pytest.mark.parametrize(
    ("probe", "enrolled", "decision"),
    [
        ("small", ["small"], "review"),
        ("small", ["plain"], "match"),
        ("plain", ["small"], "match"),
        ("sunglasses", ["sunglasses"], "review"),
        ("sunglasses", ["sunglasses", "plain"], "match"),
        ("mask", ["mask"], "match"),
    ],
)
def test_two_small_faces_or_two_in_sunglasses_confirm_nobody(probe, enrolled, decision):
    faces = {
        "plain": template(1),
        "small": replace(template(1), points=template(1).points / 3),
        "sunglasses": template(1, Occlusion.EYES),
        "mask": template(1, Occlusion.LOWER),
    }
    gallery = Matcher(SHIPPED)
    gallery.extend([("same", name, faces[name]) for name in enrolled])
    best = gallery.rank(faces[probe], 2)
    assert decide(best, SHIPPED, len(gallery), faces[probe].occlusion, [])[0] == decision


def test_star_net_scores_are_minus_tau():
    gallery = Matcher(SHIPPED)
    for seed in range(5):
        gallery.add(seed, seed, template(seed))
    ranked = gallery.rank(replace(template(3), vectors=None), 5)
    assert ranked[0].subject == 3
    assert [one.score for one in ranked] == pytest.approx([-one.tau for one in ranked], abs=1e-5)


def test_the_shipped_calibration_belongs_to_the_shipped_model_alone():
    assert cards.SHIPPED.stat().st_size <= 8_000_000
    sface = RecogniserSpec(cards.SHIPPED, hub.SFACE.sha256, calibration=calibration.SHIPPED)
    assert calibration.supplied(cards.shipped_digest(), sface).tails is not None
    for pair in (("other", sface), (cards.shipped_digest(), replace(sface, identity="other"))):
        assert calibration.supplied(*pair).match_threshold(10) == math.inf


def test_the_threshold_rises_with_the_gallery_but_has_a_floor():
    small, medium, large = (
        SHIPPED.threshold(calibration.MATCH_TARGET, size) for size in (3, 300, 30_000)
    )
    assert small == medium < large


@pytest.mark.parametrize(
    ("scores", "changes", "decision", "reason"),
    [
        ([0.8, 0.1], {}, "match", ""),
        ([0.05], {}, "no_match", "strangers"),
        ([], {}, "no_match", "Nobody is enrolled"),
        ([SHIPPED.threshold(calibration.MATCH_TARGET, 10) - 0.01], {}, "review", "too low"),
        ([0.8, 0.75], {}, "review", "More than one"),
        ([0.8], {"faults": ["too small"]}, "review", "too small"),
        ([0.8], {"cover": Occlusion.BOTH}, "review", "covered"),
        ([1.0], {"calibration": calibration.Calibration()}, "review", "not calibrated"),
    ],
)
def test_any_doubt_is_review(scores, changes, decision, reason):
    made = decide(
        [Candidate(0, 0, score, 0, score) for score in scores],
        **{"calibration": SHIPPED, "photos": 10, "cover": Occlusion.NONE, "faults": [], **changes},
    )
    assert made[0] == decision
    assert reason in made[1]
