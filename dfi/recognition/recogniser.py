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
_DIMENSIONS = range(16, 2049)  # of a face's vector
_NO_RECOGNISER = (
    f"The file is not an ONNX network that turns a face of (N, 3, {SIZE}, {SIZE}) into a vector "
    f"of {_DIMENSIONS[0]} to {_DIMENSIONS[-1]} numbers."
)

_Session = Callable[[Array], dict[str, Array]]


@lru_cache(maxsize=2)
def _session(spec: RecogniserSpec, device: str) -> tuple[_Session, int | None]:
    """Compile a recogniser. Return it with the number of faces that each call needs, if any."""
    if spec.is_sface:
        graph, batch = spec.file.read_bytes(), None
    else:
        from dfi.recognition import onnx_files  # ONNX is slow to import

        network = onnx_files.read(spec.file, spec.side_file)
        graph, batch = network.graph, network.fixed_batch
    if device != "cpu" and cuda.has_runtime():
        return cuda.OnnxRuntimeSession(graph, cuda.provider(device), spec.mean, spec.scale), batch
    if batch in (None, 1):  # OpenVINO's lanes take faces one by one anyway
        return cpu.OpenVinoSession(graph, SIZE, spec.mean, spec.scale), None
    return cpu.OpenVinoSession(graph, SIZE, spec.mean, spec.scale, batch), batch


def _vector_output(outputs: dict[str, Array]) -> str:
    """Name the first output that holds one vector a face. Others may hold a norm or a map."""
    for name, values in outputs.items():
        of_one_face = values[0].squeeze()
        if of_one_face.ndim == 1 and len(of_one_face) in _DIMENSIONS:
            return name
    raise ModelError(_NO_RECOGNISER)


class Recogniser:
    """SFace, or any other network that a `RecogniserSpec` describes."""

    def __init__(self, spec: RecogniserSpec, device: str = "cpu") -> None:
        self.spec = spec
        try:
            self._run, self._fixed_batch = _session(spec, device)
            outputs = self._run(np.zeros((self._fixed_batch or 1, SIZE, SIZE, 3), np.uint8))
        except ModelError:
            raise
        except Exception as error:  # each library in the way has errors of its own
            raise ModelError(
                f"The network could not be run on {device}. It may use an operation that the "
                "runtime lacks, or need more memory than is free."
            ) from error
        self._output = _vector_output(outputs)
        self.dimensions = int(outputs[self._output][0].size)

    def embed(self, crops: Array) -> Array:
        """Return the raw vectors (N, D) of aligned RGB faces."""
        faces = len(crops)
        if self.spec.channels == "bgr":
            crops = crops[..., ::-1]
        if self._fixed_batch:
            blanks = np.zeros((-faces % self._fixed_batch, *crops.shape[1:]), crops.dtype)
            crops = np.concatenate([crops, blanks])
        batch = self._fixed_batch or _BATCH
        parts = [
            self._run(crops[start : start + batch])[self._output]
            for start in range(0, len(crops), batch)
        ]
        vectors = np.concatenate(parts, dtype=np.float32).reshape(len(crops), -1)[:faces]
        if not np.isfinite(vectors).all():  # such a score would be below no threshold
            raise ModelError("The recogniser gives numbers that are not finite.")
        return vectors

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
