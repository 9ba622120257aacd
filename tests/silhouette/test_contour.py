import cv2
import numpy as np
import pytest
from scipy import ndimage

from raybody.silhouette.contour import SCALE, contours
from raybody.silhouette.outline import STEP_X, STEP_Y, trace


def ellipse(size, centre=(0.5, 0.5)):
    y, x = (np.mgrid[:size, :size] + 0.5) / size
    return (((x - centre[0]) / 0.15) ** 2 + ((y - centre[1]) / 0.4) ** 2 < 1).astype(np.uint8)


def points_of(mask, count=648):
    found, usable = contours(trace([mask], *mask.shape), count)
    assert usable[0]
    return found[0] / SCALE


@pytest.mark.parametrize("seed", range(20))
def test_a_walk_encloses_exactly_the_first_piece_with_its_holes(seed):
    mask = np.pad(np.random.default_rng(seed).random((14, 14)) < 0.55, 3).astype(np.uint8)
    outlines = trace([mask], *mask.shape)
    headings = outlines.headings[0, : outlines.lengths[0]]
    pieces = cv2.connectedComponents(mask, connectivity=8)[1]
    first = ndimage.binary_fill_holes(pieces == pieces.flat[mask.argmax()])
    assert STEP_X[headings].sum() == STEP_Y[headings].sum() == 0
    assert (STEP_Y[headings].cumsum() * STEP_X[headings]).sum() == first.sum()


@pytest.mark.parametrize("count", [324, 486, 648, 972])
def test_points_are_even_centred_and_anticlockwise_from_the_top(count):
    x, y = points_of(ellipse(600), count)
    gaps = np.hypot(x - np.roll(x, 1), y - np.roll(y, 1))
    assert gaps.std() / gaps.mean() < 0.04
    assert np.allclose([x.mean(), y.mean(), np.ptp(y), x[0], y[0]], [0, 0, 1, 0, 0.5], atol=0.002)
    assert x[count // 4] == pytest.approx(-0.1875, abs=0.002)


@pytest.mark.parametrize("size", [200, 600, 2000])
def test_neither_resolution_nor_place_biases_the_area(size):
    x, y = points_of(ellipse(size, (0.4, 0.55)))
    assert (x * np.roll(y, -1) - y * np.roll(x, -1)).sum() / 2 == pytest.approx(np.pi * 0.5 * 0.1875, rel=0.003)


def test_empty_masks_and_specks_give_no_contour():
    masks = np.zeros((2, 64, 64), np.uint8)
    masks[1, 9, 9] = 1
    assert not contours(trace(masks, *masks.shape[1:]), 81)[1].any()
