"""Time a photo beside the peer, decoding included, on the same cores in the same run.

python -m benchmarks.speed DATA [--device cuda]
"""

import tempfile
import time
from argparse import ArgumentParser
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from benchmarks import inputs
from benchmarks.inputs import small_portraits, zoo_models
from benchmarks.peer import Peer
from dfi import Gallery
from dfi.keypoints.points import Array
from dfi.media import images
from dfi.runtime import parallel
from training.engine.reporting.tables import Cell, ResultTable

_PEER_SIDES = (96, 128, 160, 240, 320, 480, 640, 960, 1280, 1920, 4000)


class Identifier:
    """What `dfi identify` does once it has started, against ten plain photos."""

    def __init__(self, data: Path, device: str = "cpu") -> None:
        self.gallery = Gallery(pipeline=inputs.pipeline(device))
        for path in sorted(data.glob("london/people/*/neutral.jpg"))[:10]:
            self.gallery.add(path.parent.name, path)

    def one(self, path: Path) -> int:
        """Identify the faces of one photo, and count them."""
        return len(self.gallery.identify(path))

    def many(self, paths: Sequence[Path]) -> int:
        """Identify several photos side by side, and count their faces."""
        return sum(faces for _, faces in parallel.each(self.one, paths) if isinstance(faces, int))


def milliseconds(work: Callable[[Sequence[Path]], object], paths: Sequence[Path]) -> float:
    """Time the work for one photo, in the best of three rounds."""
    rounds = []
    for _ in range(3):
        started = time.perf_counter()
        work(paths)
        rounds.append(time.perf_counter() - started)
    return 1000 * min(rounds) / len(paths)


def _composed(data: Path) -> dict[str, list[Array]]:
    """The research data has no large photos or groups, so they are made from London's."""
    london = [images.read(path) for path in sorted(data.glob("london/people/*/smiling.jpg"))]
    rng = np.random.default_rng(0)

    def twelve_megapixels(pixels: Array) -> Array:
        grain = rng.integers(0, 9, (3000, 4000, 1), np.uint8).repeat(3, axis=2)  # as a sensor's
        return np.asarray(cv2.add(cv2.resize(pixels, (4000, 3000)), grain))

    wide = [np.pad(p, ((0, 0), (90, 90), (0, 0)), "edge") for p in london[:12]]
    groups = [
        np.vstack([np.hstack(london[at + row : at + row + 4]) for row in (0, 4, 8)])
        for at in range(0, 96, 12)
    ]
    return {
        "Small portraits": [images.read(path) for path in small_portraits(data)],
        "12-megapixel portraits": list(map(twelve_megapixels, wide)),
        "Groups of 12": groups,
        "12-megapixel groups of 12": list(map(twelve_megapixels, groups)),
    }


def main() -> None:
    """Print the time for each kind of photo beside the peer's."""
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--device", default="cpu")
    options = parser.parse_args()
    ours, peer = Identifier(options.data, options.device), Peer(zoo_models())
    rows: list[list[Cell]] = []
    for name, photos in _composed(options.data).items():
        with tempfile.TemporaryDirectory() as folder:
            paths = [Path(folder, f"{number}.jpg") for number in range(len(photos))]
            for path, pixels in zip(paths, photos, strict=True):
                path.write_bytes(images.to_jpeg(pixels, quality=90))
            faces = ours.many(paths)
            sides = _PEER_SIDES if photos[0].shape[1] > 320 else _PEER_SIDES[-1:]
            side = next((n for n in sides if peer.loop(paths, n) >= faces), sides[-1])
            times = (
                milliseconds(ours.many, paths),
                milliseconds(partial(peer.loop, side=side), paths),
            )
        shown = min(side, max(photos[0].shape))
        rows.append([name, faces, shown, *times, f"{times[0] / times[1]:.2f}"])
    header = ["Photos", "Faces", "Peer detects at", "DFI (ms)", "Peer (ms)", "Ratio"]
    print(ResultTable("speed", "Time a photo", header, rows).markdown())


if __name__ == "__main__":
    main()
