"""Reduced copies and crops of a photo keep its geometry, and do not alias."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dfi.keypoints import crops
from dfi.keypoints.crops import CropBox
from dfi.media import images
from dfi.media.pyramid import Pyramid

sides = st.integers(400, 700)


def as_photo(grey):
    return np.repeat(grey.round().astype(np.uint8)[..., None], 3, axis=2)


def checkerboard(side):
    return as_photo(255.0 * (np.indices((side, side)).sum(axis=0) % 2))


@given(sides, sides, st.floats(0.08, 1.5))
def test_a_scaled_copy_says_where_a_spot_came_from(width, height, scale):
    spot = np.array([0.7 * width, 0.6 * height])
    x, y = (
        np.exp(-(((np.arange(side) - centre) / 35) ** 2))
        for side, centre in zip((width, height), spot, strict=True)
    )
    small, back = Pyramid(as_photo(255 * np.outer(y, x))).scaled(scale)
    grey = small[..., 0].astype(float)
    centroid = [grey.sum(axis) @ np.arange(grey.shape[1 - axis]) / grey.sum() for axis in (0, 1)]
    assert (np.array(centroid) + 0.5) * back - 0.5 == pytest.approx(spot, abs=0.25)


@given(st.floats(100, 560), st.floats(-3, 3))
def test_a_pattern_too_fine_for_a_crop_comes_out_grey(side, angle):
    crop = crops.warp(checkerboard(901), CropBox(450, 450, side, angle).matrix(64), 64)
    assert (crop == 128).all()


@pytest.mark.parametrize("longest", [450, 333, 97])
def test_a_pattern_too_fine_for_a_reduced_photo_comes_out_grey(longest):
    reduced = images.reduced(checkerboard(901), longest)
    assert reduced.shape == (longest, longest, 3)
    assert (reduced == 128).all()


def test_a_photo_of_one_row_is_reduced_although_it_cannot_be_halved():
    assert images.reduced(np.full((1, 5000, 3), 9, np.uint8), 100).tolist() == [[[9] * 3] * 100]


def test_a_photo_that_fits_is_not_copied():
    photo = checkerboard(50)
    assert images.reduced(photo, 50) is photo
