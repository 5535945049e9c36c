"""Aligning a face by its keypoints, and describing it with the recogniser."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from itertools import product

import cv2
import numpy as np

from dfi.errors import ModelError
from dfi.keypoints import crops
from dfi.keypoints.occlusion import VIEWS, Occlusion
from dfi.keypoints.points import Array
from dfi.matching.calibration import unit
from dfi.recognition.specs import RecogniserSpec
from dfi.runtime import cpu

SIZE = 112
_BATCH = 64
_FIVE = [5, 8, 10, 11, 13]
# Where ArcFace-style recognisers expect the eye centres, the nose and the lip corners.
_TEMPLATE = np.array(
    [
        [38.2946, 51.6963],
        [73.5318, 51.5014],
        [56.0252, 71.7366],
        [41.5493, 92.3655],
        [70.7299, 92.2041],
    ]
)
_LOWER = np.array([[0, 66], [36, 64], [56, 58], [76, 64], [111, 66], [111, 111], [0, 111]])


def align(pixels: Array, points: Array) -> Array:
    return crops.warp(pixels, crops.similarity(points[_FIVE], _TEMPLATE), SIZE)


def painted(aligned: Array, view: Occlusion) -> Array:
    """The same plain shapes on every face, so that a disguise's own look counts for nothing."""
    aligned = aligned.copy()
    if Occlusion.LOWER in view:
        cv2.fillPoly(aligned, [_LOWER], (190, 190, 190))
    if Occlusion.EYES in view:
        for x in (36, 76):
            cv2.ellipse(aligned, (x, 53), (19, 13), 0, 0, 360, (20, 20, 20), -1)
    return aligned


@lru_cache(maxsize=2)
def _network(description: RecogniserSpec, device: str) -> Callable[[Array], dict[str, Array]]:
    graph, mean, scale = description.file.read_bytes(), description.mean, description.scale
    if device != "cpu":
        from dfi.keypoints.networks import onnx_graph  # which loads PyTorch

        if onnx_graph.runs(graph):
            return onnx_graph.Session(graph, device, mean, scale)
    return cpu.Session(graph, SIZE, mean, scale)


class Recogniser:
    def __init__(self, description: RecogniserSpec, device: str = "cpu") -> None:
        self.spec = description
        try:
            self._run = _network(description, device)
            self.embed(np.zeros((1, SIZE, SIZE, 3), np.uint8))
        except Exception as error:  # each library in the way has errors of its own
            raise ModelError(
                f"{description.file.name} is not an ONNX network that turns a face of "
                f"(N, 3, {SIZE}, {SIZE}) into one vector."
            ) from error

    def embed(self, faces: Array) -> Array:
        """Unit vectors for aligned RGB faces."""
        faces = faces[..., ::-1] if self.spec.channels == "bgr" else faces
        parts = []
        for at in range(0, len(faces), _BATCH):
            (vectors,) = self._run(faces[at : at + _BATCH]).values()
            parts.append(vectors.reshape(len(vectors), -1))
        return unit(np.concatenate(parts))

    def __call__(self, wanted: Sequence[tuple[Sequence[Array], Sequence[Occlusion]]]) -> Array:
        """Templates (N, 4, D) for N pairs of a face's aligned crops and the views to fill.

        The whole face is averaged with its mirror image. A painted view gains nothing from that,
        and nor does a plain probe against plain photos, which needs one view.
        """
        places, faces = [], []
        for number, (aligned, views) in enumerate(wanted):
            for crop, view in product(aligned, views):
                face = painted(crop, view)
                both = [face, face[:, ::-1]] if len(views) > 1 and not view else [face]
                faces += both
                places += [(number, int(view))] * len(both)
        vectors = self.embed(np.stack(faces))
        sums = np.zeros((len(wanted), len(VIEWS), vectors.shape[1]), np.float32)
        np.add.at(sums, tuple(np.transpose(places)), vectors)
        return unit(sums)
