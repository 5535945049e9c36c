"""Running the recogniser, the network that turns an aligned face into a vector."""

from collections.abc import Callable, Sequence
from functools import lru_cache

import numpy as np

from dfi.detection.faces import Track
from dfi.errors import ModelError
from dfi.keypoints.occlusion import Occlusion
from dfi.keypoints.points import Array
from dfi.recognition import alignment
from dfi.recognition.alignment import SIZE
from dfi.recognition.specs import RecogniserSpec
from dfi.recognition.templates import EYES_PAINTED, WHOLE, Template, unit
from dfi.runtime import cpu, cuda

_BATCH = 64


@lru_cache(maxsize=2)
def _session(spec: RecogniserSpec, device: str) -> Callable[[Array], dict[str, Array]]:
    graph = spec.file.read_bytes()
    if device != "cpu" and cuda.has_runtime():
        return cuda.OnnxRuntimeSession(graph, cuda.provider(device), spec.mean, spec.scale)
    return cpu.OpenVinoSession(graph, SIZE, spec.mean, spec.scale)


class Recogniser:
    """SFace, or any other network that a `RecogniserSpec` describes."""

    def __init__(self, spec: RecogniserSpec, device: str = "cpu") -> None:
        self.spec = spec
        try:
            self._run = _session(spec, device)
            self.embed(np.zeros((1, SIZE, SIZE, 3), np.uint8))
        except Exception as error:  # each library in the way has errors of its own
            raise ModelError(
                f"{spec.file.name} is not an ONNX network that turns a face of "
                f"(N, 3, {SIZE}, {SIZE}) into one vector."
            ) from error

    def embed(self, crops: Array) -> Array:
        """Return the raw vectors (N, D) of aligned RGB faces."""
        if self.spec.channels == "bgr":
            crops = crops[..., ::-1]
        parts = []
        for start in range(0, len(crops), _BATCH):
            (vectors,) = self._run(crops[start : start + _BATCH]).values()
            parts.append(vectors.reshape(len(vectors), -1))
        return np.concatenate(parts)

    def templates(
        self, tracks: Sequence[Track], against: Occlusion = Occlusion.BOTH
    ) -> list[Template]:
        """Make the tracks' templates in one batch.

        `against` is all that is covered in the faces that these will be compared with. By default
        that may be anything, as an enrolled photo must expect.
        """
        if not tracks:
            return []
        passes = [_passes(track, against) for track in tracks]
        raw = self.embed(np.stack([crop for own in passes for _, crop in own]))
        ends = np.cumsum([len(own) for own in passes])
        return [
            _template(track, [row for row, _ in own], vectors)
            for track, own, vectors in zip(tracks, passes, np.split(raw, ends[:-1]), strict=True)
        ]


def _passes(track: Track, against: Occlusion) -> list[tuple[int, Array]]:
    """List the crops that a track needs, each with the row of the template that it adds to.

    An ordinary face against ordinary faces takes one pass: the mirror gains it nothing.
    """
    covered = track.face.occlusion | against
    passes = []
    for aligned in track.aligned:
        passes.append((WHOLE, aligned.pixels))
        if covered or aligned.squashed:
            passes.append((WHOLE, aligned.mirrored))
        if Occlusion.EYES in covered:
            passes.append((EYES_PAINTED, alignment.with_eyes_painted(aligned.pixels)))
    return passes


def _template(track: Track, rows: list[int], raw: Array) -> Template:
    sums = np.zeros((2, raw.shape[1]), np.float32)
    np.add.at(sums, rows, unit(raw))
    return Template(
        track.face.points,
        track.face.occlusion,
        vectors=unit(sums),
        sharpness=track.sharpness,
        norm=float(np.linalg.norm(raw[0])),
    )
