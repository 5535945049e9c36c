"""Running a keypoint model on the faces of a photo."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from pathlib import Path

import cv2
import numpy as np
from safetensors.numpy import load_file

from dfi.keypoints import cards, crops
from dfi.keypoints.crops import CropBox
from dfi.keypoints.points import MIRROR, Array
from dfi.media.pyramid import Pixels, Pyramid
from dfi.runtime import cpu, cuda

# The compact network at its usual width, without weights. With it, a CPU needs no PyTorch.
COMPACT_GRAPH = cards.SHIPPED.with_name("compact.onnx")
_CPU_BATCH = 8
_CUDA_BATCH = 64
_SMALLEST_CROP = 8.0  # pixels; an untrained network may put every point in one place


@dataclass(frozen=True)
class Prediction:
    """Where a network puts one face's keypoints."""

    points: Array  # (14, 2) in the photo
    hidden_logits: Array | None  # (14,); None from a network without hidden flags
    spread: Array | None  # (14,) of each heat-map, as a fraction of the crop
    seen_in: CropBox  # the box that the network was shown

    @cached_property
    def face_box(self) -> CropBox:
        """Return the box in which the network would see this face best."""
        box = CropBox.around(self.points)
        return replace(box, side=max(box.side, _SMALLEST_CROP))

    @property
    def hidden(self) -> Array | None:
        """Flag the points that something covers."""
        return None if self.hidden_logits is None else self.hidden_logits > 0

    @cached_property
    def uncertainty(self) -> float:
        """Return the mean spread of the heat-maps, or 0 if the network has none."""
        return 0.0 if self.spread is None else float(self.spread.mean())


class KeypointModel:
    """A keypoint network, loaded from its file and ready to run on a device."""

    def __init__(self, path: Path = cards.SHIPPED, device: str = "auto") -> None:
        self.card = cards.read(path)
        self.digest = cards.digest(path)
        self.size = self.card.crop_size
        self.flags_hidden = self.card.flags_hidden
        self.device = cuda.choose_device(device)
        self._session = _session(_ModelFile(self.digest, path), self.device)

    def __call__(self, pixels: Pixels, boxes: Sequence[CropBox]) -> list[Prediction]:
        """Place the keypoints of the face in each box."""
        photo = Pyramid.of(pixels)
        return self.refine(photo, self.predict(photo, boxes))

    def refine(self, pixels: Pixels, first: Sequence[Prediction]) -> list[Prediction]:
        """Average each first pass with one over the mirror image of the face, centred and level.

        A first pass whose box was far off is not good enough for that, and only places the second.
        """
        mirrored = self.predict(pixels, [one.face_box for one in first], mirrored=True)
        return [
            second if _far_apart(one.seen_in, second.seen_in) else _mean(one, second)
            for one, second in zip(first, mirrored, strict=True)
        ]

    def predict(
        self, pixels: Pixels, boxes: Sequence[CropBox], mirrored: bool = False
    ) -> list[Prediction]:
        """Make one pass over each box as it is, or over its mirror image."""
        if not boxes:
            return []
        matrices = [box.matrix(self.size) for box in boxes]
        photo = Pyramid.of(pixels)
        images = [crops.warp(photo, matrix, self.size) for matrix in matrices]
        if mirrored:
            images = [cv2.flip(image, 1) for image in images]
        outputs = self.run(np.stack(images))
        if mirrored:
            outputs.pop("heatmaps", None)
            outputs = {name: values[:, MIRROR] for name, values in outputs.items()}
            outputs["points"][..., 0] = 1 - outputs["points"][..., 0]
        return [
            Prediction(
                crops.transform(crops.invert(matrix), outputs["points"][face] * self.size - 0.5),
                outputs["hidden"][face] if "hidden" in outputs else None,
                outputs["spread"][face] if "spread" in outputs else None,
                seen_in=box,
            )
            for face, (box, matrix) in enumerate(zip(boxes, matrices, strict=True))
        ]

    def heatmaps(self, images: Array) -> Array | None:
        """Return maps (N, 14, 64, 64) averaged with the mirror's; None if the network has none."""
        maps = self.run(np.concatenate([images, images[:, :, ::-1]])).get("heatmaps")
        if maps is None:
            return None
        direct, mirrored = np.split(maps, 2)
        return np.asarray((direct + mirrored[:, MIRROR, :, ::-1]) / 2)

    def run(self, images: Array) -> dict[str, Array]:
        """Return the network's outputs by name for crops (N, size, size, 3)."""
        batch = _CPU_BATCH if self.device == "cpu" else _CUDA_BATCH
        parts = [self._session(images[at : at + batch]) for at in range(0, len(images), batch)]
        if len(parts) == 1:
            return parts[0]
        return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def _mean(a: Prediction, b: Prediction) -> Prediction:
    def between(first: Array | None, second: Array | None) -> Array | None:
        return None if first is None or second is None else (first + second) / 2

    hidden_logits = between(a.hidden_logits, b.hidden_logits)
    return Prediction(
        (a.points + b.points) / 2, hidden_logits, between(a.spread, b.spread), b.seen_in
    )


def _far_apart(a: CropBox, b: CropBox) -> bool:
    moved = a.offset(b) > 0.12
    resized = not 0.75 < a.side / b.side < 1.33
    turned = abs(a.angle - b.angle) > 0.35
    return moved or resized or turned


@dataclass(frozen=True)
class _ModelFile:
    """A model's file, equal to any copy of it."""

    digest: str
    path: Path = field(compare=False)


@lru_cache(maxsize=3)
def _session(file: _ModelFile, device: str) -> Callable[[Array], dict[str, Array]]:
    """Load a network: into OpenVINO for a CPU, and into PyTorch for a GPU."""
    card = cards.read(file.path)
    if device == "cpu" and (card.architecture, card.width) == ("compact", 1):
        with suppress(cpu.UnfitWeightsError):
            graph = COMPACT_GRAPH.read_bytes()
            return cpu.OpenVinoSession(graph, card.crop_size, weights=load_file(file.path))

    from dfi.keypoints.networks import export, files  # these load PyTorch

    network = files.load(file.path)  # which also says what is wrong with weights that do not fit
    if device == "cpu":
        return cpu.OpenVinoSession(export.to_onnx(network), card.crop_size)
    return export.TorchSession(network, device)
