"""Running a keypoint model on the faces of a photo."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch

from dfi.keypoints import cards, crops
from dfi.keypoints.crops import CropBox
from dfi.keypoints.networks import export, files
from dfi.keypoints.points import MIRROR, Array
from dfi.runtime import cpu, devices

_BATCH = {"cpu": 8, "cuda": 64}
_ROUGH_PASSES = 2  # at most; one serves unless the detector was far off
_COMPILED: dict[str, cpu.Session] = {}  # the last few, by digest


@dataclass(frozen=True)
class Prediction:
    points: Array  # (14, 2) in the photo
    hidden_logits: Array | None  # (14,); None from a network without hidden flags
    spread: Array | None  # (14,) of each heat-map, as a fraction of the crop

    @property
    def hidden(self) -> Array | None:
        return None if self.hidden_logits is None else self.hidden_logits > 0


class KeypointModel:
    def __init__(self, path: Path = cards.SHIPPED, device: str = "auto") -> None:
        self._network = files.load(path)
        self.card, self.digest = cards.read(path), cards.digest(path)
        self.size, self.flags_hidden = self._network.size, self._network.flags_hidden
        self.device = devices.resolve(device)
        self._served = export.Served(self._network).to(self.device)
        self._run: Callable[[Array], dict[str, Array]] = self._run_in_torch

    def compile(self) -> None:
        """Spend a few seconds to make a CPU about three times as fast."""
        if self.device.type == "cpu":
            if self.digest not in _COMPILED:
                _COMPILED[self.digest] = cpu.Session(export.to_onnx(self._network), self.size)
            self._run = _COMPILED[self.digest]
            for digest in list(_COMPILED)[:-3]:
                del _COMPILED[digest]

    @torch.inference_mode()
    def _run_in_torch(self, images: Array) -> dict[str, Array]:
        pixels = torch.from_numpy(images).to(self.device).permute(0, 3, 1, 2).float()
        with devices.half_precision(self.device):
            outputs = zip(self._served.outputs, self._served(pixels), strict=True)
        return {name: x.float().cpu().numpy() for name, x in outputs}

    def run(self, images: Array) -> dict[str, Array]:
        """The network's outputs by name for crops (N, size, size, 3)."""
        batch = _BATCH[self.device.type]
        parts = [self._run(images[at : at + batch]) for at in range(0, len(images), batch)]
        return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}

    def heatmaps(self, images: Array) -> Array | None:
        """Maps (N, 14, 64, 64) averaged with the mirror's; None if the network has none."""
        maps = self.run(np.concatenate([images, images[:, :, ::-1]])).get("heatmaps")
        return (
            None
            if maps is None
            else (maps[: len(images)] + maps[len(images) :, MIRROR, :, ::-1]) / 2
        )

    def __call__(self, pixels: Array, frames: Sequence[CropBox]) -> list[Prediction]:
        """Rough passes centre and level each face; the last pass is averaged with its mirror."""
        frames, unsettled = list(frames), list(range(len(frames)))
        for _ in range(_ROUGH_PASSES):
            before = [frames[face] for face in unsettled]
            for face, rough in zip(
                unsettled, self.predict(pixels, before, mirror=False), strict=True
            ):
                frames[face] = _next_frame(rough.points)
            unsettled = [
                face for face, old in zip(unsettled, before, strict=True) if _far(old, frames[face])
            ]
        return self.predict(pixels, frames, mirror=True)

    def predict(self, pixels: Array, frames: Sequence[CropBox], mirror: bool) -> list[Prediction]:
        if not frames:
            return []
        matrices = [frame.matrix(self.size) for frame in frames]
        images = np.stack([crops.warp(pixels, matrix, self.size) for matrix in matrices])
        out = self.run(np.concatenate([images, images[:, :, ::-1]]) if mirror else images)
        out.pop("heatmaps", None)
        if mirror:
            out["points"][len(frames) :, :, 0] = 1 - out["points"][len(frames) :, :, 0]
            out = {
                name: (x[: len(frames)] + x[len(frames) :, MIRROR]) / 2 for name, x in out.items()
            }
        return [
            Prediction(
                crops.transform(crops.invert(matrix), out["points"][face] * self.size - 0.5),
                out["hidden"][face] if "hidden" in out else None,
                out["spread"][face] if "spread" in out else None,
            )
            for face, matrix in enumerate(matrices)
        ]


def _next_frame(points: Array) -> CropBox:
    # An untrained network may put every point in one place.
    frame = CropBox.around(points)
    return CropBox(frame.x, frame.y, max(frame.side, 8.0), frame.angle)


def _far(a: CropBox, b: CropBox) -> bool:
    return a.offset(b) > 0.12 or not 0.75 < a.side / b.side < 1.33 or abs(a.angle - b.angle) > 0.35
