import math

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from dfi.keypoints import crops, heatmaps, temporal
from dfi.keypoints import points as scheme
from dfi.keypoints.crops import CropBox
from dfi.matching import starnet

angles = st.floats(-math.pi, math.pi)
frames = st.builds(CropBox, st.floats(150, 350), st.floats(150, 350), st.floats(40, 200), angles)
seeds = st.integers(0, 2**32 - 1)


def face(seed=0):
    return 100 * scheme.HEAD[:, :2] + 200 + np.random.default_rng(seed).normal(0, 2, (14, 2))


@given(frames, seeds)
def test_a_similarity_is_recovered_from_its_points(frame, seed):
    matrix = frame.matrix(128)
    assert crops.similarity(face(seed), crops.transform(matrix, face(seed))) == pytest.approx(
        matrix, abs=1e-6
    )


@given(st.floats(40, 1500), angles, st.floats(-0.2, 0.2), st.floats(-0.2, 0.2))
def test_a_crop_puts_a_spot_where_its_matrix_says_at_any_scale(side, angle, dx, dy):
    spot = np.array([800 + dx * side, 700 + dy * side])
    x, y = (np.exp(-(((np.arange(1600) - centre) / (side / 25)) ** 2)) for centre in spot)
    pixels = np.repeat((255 * np.outer(y, x)).round().astype(np.uint8)[..., None], 3, axis=2)
    matrix = CropBox(800, 700, side, angle).matrix(64)
    crop = crops.warp(pixels, matrix, 64)[..., 0].astype(float)
    centroid = [crop.sum(axis) @ np.arange(64) / crop.sum() for axis in (0, 1)]
    assert centroid == pytest.approx(crops.transform(matrix, spot), abs=0.08)


def test_a_crop_wholly_outside_the_photo_is_black():
    assert not crops.warp(
        np.full((50, 50, 3), 255, np.uint8), CropBox(5000, -5000, 900).matrix(32), 32
    ).any()


@given(frames)
def test_an_absent_nose_is_put_between_eyes_and_lips(frame):
    points = crops.transform(frame.matrix(300), 100 * scheme.HEAD[:, :2])
    partial = points.copy()
    partial[scheme.NOSE] = np.nan
    assert np.linalg.norm(scheme.completed(partial) - points) < 0.05 * scheme.eye_span(points)


@pytest.mark.paper
def test_the_mirror_swaps_the_papers_pairs():
    pairs = {frozenset((a + 1, b + 1)) for a, b in enumerate(scheme.MIRROR) if a != b}
    assert pairs == set(map(frozenset, [(1, 4), (2, 3), (5, 10), (6, 9), (7, 8), (12, 14)]))
    assert (scheme.HEAD[scheme.MIRROR] * [-1, 1, 1] == scheme.HEAD).all()


@given(seeds)
def test_mirroring_68_landmarks_agrees_with_mirroring_14_points(seed):
    landmarks = np.random.default_rng(seed).normal(size=(68, 2))
    assert sorted(scheme.IBUG_MIRROR) == list(range(68))
    assert scheme.from_ibug(landmarks[scheme.IBUG_MIRROR]) == pytest.approx(
        scheme.from_ibug(landmarks)[scheme.MIRROR]
    )


@pytest.mark.paper
def test_equation_2_is_a_gaussian_of_one_and_a_half_cells():
    maps = heatmaps.encode(torch.tensor([20.5 / 64, 30.5 / 64]), 1.5)
    assert maps[30, 20] == pytest.approx(1)
    assert maps[32, 21] == pytest.approx(math.exp(-(2**2 + 1**2) / (2 * 1.5**2)))


@given(st.floats(0.08, 0.92), st.floats(0.08, 0.92))
def test_heat_maps_decode_far_below_the_cell_size(x, y):
    point = torch.tensor([x, y])
    maps = heatmaps.encode(point, 1.5)
    distraction = 0.8 * heatmaps.encode((point + 0.5) % 1, 1.5)
    assert heatmaps.moments(maps)[0] == pytest.approx(point, abs=0.01 / 64)
    assert heatmaps.moments(heatmaps.around_peak(maps + distraction))[0] == pytest.approx(
        point, abs=0.08 / 64
    )


@pytest.mark.paper
def test_equation_3_sums_the_differences_of_thirteen_angles():
    points = face()
    moved = points.copy()
    for point, turn in ((11, 0.1), (0, -0.25)):
        ray = complex(*(points[point] - points[scheme.NOSE])) * np.exp(1j * turn) * 1.3
        moved[point] = points[scheme.NOSE] + [ray.real, ray.imag]
    assert starnet.angles(points).shape == (13,)
    assert starnet.tau(starnet.angles(points), starnet.angles(moved)) == pytest.approx(0.35)


@pytest.mark.paper
def test_angles_wrap_around_half_a_turn():
    assert starnet.tau(np.array([math.pi - 0.01]), np.array([-math.pi + 0.02])) == pytest.approx(
        0.03
    )


@pytest.mark.paper
@given(frames, seeds)
def test_tau_ignores_place_size_and_roll_unless_roll_is_kept(frame, seed):
    points, moved = face(seed), crops.transform(frame.matrix(100), face(seed))
    assert starnet.tau(starnet.angles(points), starnet.angles(moved)) == pytest.approx(0, abs=1e-6)
    kept = [starnet.angles(one, remove_roll=False) for one in (points, moved)]
    assert starnet.tau(*kept) == pytest.approx(13 * abs(frame.angle), abs=1e-6)


@pytest.mark.paper
def test_flow_warps_a_neighbours_heat_map_onto_the_middle_frame(samples):
    sample = samples[0]
    matrices = [CropBox.around(sample.points + shift).matrix(128) for shift in ([0, 0], [5, -3])]
    images = np.stack([crops.warp(sample.read(), matrix, 128) for matrix in matrices])
    truth = torch.tensor(
        np.array([(crops.transform(m, sample.points) + 0.5) / 128 for m in matrices])
    ).float()
    stack = temporal.window(images, heatmaps.encode(truth, 1.5).numpy(), 0)
    warped = heatmaps.moments(torch.from_numpy(stack[temporal.REACH + 1]))[0]
    assert (truth[1] - truth[0]).norm(dim=-1).min() > 5 / 128
    assert (warped - truth[0]).norm(dim=-1).max() < 0.6 / 128
    assert not stack[: temporal.REACH].any()
