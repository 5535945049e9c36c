"""Finding faces: YuNet, and the paper's Viola-Jones cascade."""

import math
import threading
from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import pairwise, product
from pathlib import Path
from typing import Protocol

import cv2
import numpy as np

from dfi.keypoints.crops import CropBox
from dfi.keypoints.points import Array
from dfi.media.pyramid import Pixels, Pyramid
from dfi.runtime import cpu

PLAUSIBLE = 0.3  # the confidence below which a detection is only a hint
_STRIDES = (8, 16, 32)  # pixels across the cells of YuNet's three outputs
_GRID = max(_STRIDES)


@dataclass(frozen=True)
class Detection:
    """A place where a detector thinks that there is a face."""

    box: Array  # x, y, width, height
    crop_box: CropBox  # where the keypoint network should look first
    confidence: float = 1.0
    landmarks: Array | None = None  # (5, 2), from a detector that is sure of them


class Detector(Protocol):
    """Proposes the faces of a photo."""

    def __call__(self, photo: Pixels, again: bool = False) -> list[Detection]:
        """List detections, the surest first. `again` is a second look, after none was found."""


@cache
def _session(path: Path) -> cpu.OpenVinoSession:
    return cpu.OpenVinoSession(path.read_bytes(), side=None)


def _as_input(tile: Array, size: Array) -> Array:
    """Return a tile as YuNet takes it: in BGR, and filled up with black to a width and height."""
    height, width, _ = tile.shape
    padded = np.zeros((size[1], size[0], 3), np.uint8)
    cv2.cvtColor(tile, cv2.COLOR_RGB2BGR, dst=padded[:height, :width])
    return padded


@lru_cache(maxsize=16)
def _cells(height: int, width: int) -> tuple[Array, Array]:
    """List the corners (N, 2) and the sides (N, 1) of a tile's cells, in the outputs' order."""
    corners, strides = [], []
    for stride in _STRIDES:
        y, x = np.mgrid[:height:stride, :width:stride]
        corners.append(np.column_stack([x.ravel(), y.ravel()]))
        strides.append(np.full((x.size, 1), stride))
    return np.vstack(corners, dtype=np.int16), np.vstack(strides, dtype=np.int16)


class YuNet:
    """The OpenCV Zoo's detector, run at the scales that a photo needs."""

    # Its usual threshold of 0.9 loses most masked faces, and a face in cap, sunglasses and scarf
    # often scores below 0.1. The pipeline has the keypoint network confirm the weak ones.
    THRESHOLD = 0.02
    _SURE_LANDMARKS = 0.6
    _AGAIN = (96, 128, 160)
    _WHOLE = 224  # a photo's longer side at which a face that fills it is still found
    _FINEST = 2900
    _TILE = 1120  # pixels across one pass, which bounds the memory that each lane keeps
    _MARGIN = 64  # around a tile; a face of twice this size is found at the next coarser scale

    def __init__(self, path: Path) -> None:
        self._session = _session(path)

    def __call__(self, photo: Pixels, again: bool = False) -> list[Detection]:
        longest = max(photo.shape)
        scales = [side / longest for side in self._AGAIN] if again else self._scales(longest)
        pyramid = Pyramid.of(photo)
        rows = np.vstack([self._rows(pyramid, scale) for scale in scales])
        rows = rows[np.argsort(-rows[:, 4])[:5000]]
        kept = cv2.dnn.NMSBoxes(rows[:, :4].tolist(), rows[:, 4].tolist(), self.THRESHOLD, 0.3)
        return [self._detection(row) for row in rows[np.asarray(kept, dtype=int)]]

    def _scales(self, longest: int) -> list[float]:
        """Choose scales that bring faces of 30 pixels and more into YuNet's 12 to 200."""
        scales = [min(4.0, self._WHOLE / longest)]
        finest = min(0.5, self._FINEST / longest)
        if finest > 1.1 * scales[0]:
            steps = math.ceil(math.log(finest / scales[0], 5))
            scales += np.geomspace(scales[0], finest, steps + 1)[1:].tolist()
        return scales

    def _rows(self, pyramid: Pyramid, scale: float) -> Array:
        """Detect at one scale. A row is x, y, width, height, confidence, then five landmarks."""
        small, back = pyramid.scaled(scale)
        height, width, _ = small.shape
        (across, tile_width), (down, tile_height) = self._spans(width), self._spans(height)
        size = np.array([tile_width, tile_height])
        corners = [np.transpose(spans) for spans in product(across, down)]
        rows = np.vstack([self._tile_rows(small, start, stop, size) for start, stop in corners])
        return np.asarray(rows * [*back, *back, 1, *(5 * back.tolist())])

    def _spans(self, side: int) -> tuple[list[tuple[int, int]], int]:
        """Split a side into about equal parts on the network's coarsest grid.

        Also return the longest with its margins. All tiles are given that length, since the
        runtime prepares the network anew for each shape.
        """
        whole = _GRID * math.ceil(side / _GRID)
        parts = math.ceil(side / self._TILE)
        cuts = [_GRID * round(whole / _GRID * part / parts) for part in range(parts + 1)]
        spans = list(pairwise(cuts))
        lengths = [
            min(stop + self._MARGIN, whole) - max(start - self._MARGIN, 0) for start, stop in spans
        ]
        return spans, max(lengths)

    def _tile_rows(self, pixels: Array, start: Array, stop: Array, size: Array) -> Array:
        """Detect the faces between two corners (x, y), seen with a margin in a tile of `size`."""
        left, top = origin = np.maximum(start - self._MARGIN, 0)
        right, bottom = origin + size
        tile = _as_input(pixels[top:bottom, left:right], size)
        out = self._session(tile[None])

        def of_all_cells(name: str) -> Array:
            return np.concatenate([out[f"{name}_{stride}"][0] for stride in _STRIDES])

        confidence = np.sqrt(of_all_cells("cls") * of_all_cells("obj"))
        hits = np.flatnonzero(confidence > self.THRESHOLD)
        corners, strides = _cells(*tile.shape[:2])
        cell, stride = corners[hits] + origin, strides[hits]
        box = of_all_cells("bbox")[hits]
        extent = np.exp(box[:, 2:]) * stride
        corner = cell + box[:, :2] * stride - extent / 2
        marks = np.tile(cell, 5) + of_all_cells("kps")[hits] * stride
        is_own = ((cell >= start) & (cell < stop)).all(axis=1)
        return np.asarray(np.hstack([corner, extent, confidence[hits], marks])[is_own])

    def _detection(self, row: Array) -> Detection:
        side = 1.23 * math.sqrt(row[2] * row[3])
        if row[4] < self._SURE_LANDMARKS:
            x, y = row[:2] + row[2:4] / 2
            return Detection(row[:4], CropBox(x, y + 0.04 * side, side), float(row[4]))
        landmarks = row[5:].reshape(5, 2)
        left_eye, right_eye, _, left_lip, right_lip = landmarks
        x, y = (left_eye + right_eye + left_lip + right_lip) / 4
        dx, dy = right_eye - left_eye + right_lip - left_lip
        crop_box = CropBox(x, y, side, math.atan2(dy, dx))
        return Detection(row[:4], crop_box, float(row[4]), landmarks)


class ViolaJones:
    """The cascade that the paper used, which comes with OpenCV."""

    _LONGEST = 1600

    def __init__(self) -> None:
        folder = Path(cv2.__file__).parent / "data"
        self._cascade = cv2.CascadeClassifier(str(folder / "haarcascade_frontalface_alt2.xml"))
        self._lock = threading.Lock()  # a cascade keeps the current image in itself

    def __call__(self, photo: Pixels, again: bool = False) -> list[Detection]:
        if again:
            return []
        longest = max(photo.shape)
        small, back = Pyramid.of(photo).scaled(min(max(longest, 200), self._LONGEST) / longest)
        grey = cv2.cvtColor(small, cv2.COLOR_RGB2GRAY)
        with self._lock:
            found = self._cascade.detectMultiScale(grey, 1.1, 3, minSize=(30, 30))
        boxes = np.reshape(found, (-1, 4)) * np.tile(back, 2)
        # The cascade gives no confidence, so the keypoint network confirms each face.
        return [
            Detection(np.array([x, y, w, h]), CropBox(x + w / 2, y + 0.59 * h, 1.19 * w), 0.7)
            for x, y, w, h in boxes
        ]


def prominence(box: Array, shape: tuple[int, ...]) -> float:
    """Rate a face by its size and how central it is. A photo's main face rates highest."""
    extent = np.array(shape[1::-1])
    off_centre = np.linalg.norm(box[:2] + box[2:] / 2 - extent / 2) / extent.max()
    return float(math.sqrt(box[2] * box[3]) / (1 + (off_centre / 0.25) ** 2))
