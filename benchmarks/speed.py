"""Time a photo beside the peer, decoding included, on the same cores in the same run.

python -m benchmarks.speed DATA
"""

import tempfile
import time
from argparse import ArgumentParser
from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np

from benchmarks.inputs import zoo_models
from benchmarks.peer import Peer
from identification.vision import calibration, images, parallel, probes
from identification.vision.decisions import Method
from identification.vision.gallery import Gallery
from identification.vision.keypoints import Locator
from identification.vision.pipeline import Pipeline
from identification.vision.points import Array
from training.engine.tables import Cell, Table


def _composed(data: Path) -> dict[str, list[Array]]:
    """The research data has no large photos or groups, so they are made from London's."""
    london = [images.read(path) for path in sorted(data.glob("london/people/*/smiling.jpg"))]
    return {
        "Small portraits": [
            images.read(path) for path in sorted(data.glob("lfw/people/*/*_0002.jpg"))[:150]
        ],
        "12 megapixels, composed": [
            cv2.resize(np.pad(p, ((0, 0), (90, 90), (0, 0)), "edge"), (4000, 3000))
            for p in london[:12]
        ],
        "Groups of 12, composed": [
            np.vstack([np.hstack(london[at + row : at + row + 4]) for row in (0, 4, 8)])
            for at in range(0, 96, 12)
        ],
    }


def _milliseconds(work: Callable[[list[Path]], object], paths: list[Path]) -> float:
    work(paths[:2])
    started = time.perf_counter()
    work(paths)
    return 1000 * (time.perf_counter() - started) / len(paths)


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    data = parser.parse_args().data
    models = zoo_models()
    pipeline, peer = Pipeline(Locator(), models), Peer(models)
    pipeline.locator.compile()
    gallery: Gallery[int] = Gallery(calibration.read(calibration.SHIPPED))
    for number, path in enumerate(sorted(data.glob("london/people/*/neutral.jpg"))[:10]):
        pixels = images.read(path)
        gallery.add(number, number, pipeline.template(pixels, pipeline.faces(pixels)[0]))

    def identify(path: Path) -> object:
        tracks = probes.read(pipeline, [path.read_bytes()]).tracks
        return [pipeline.identify(track, gallery, Method.APPEARANCE, 5) for track in tracks]

    def by_peer(paths: list[Path]) -> None:
        for path in paths:
            whole = np.asarray(cv2.imread(str(path)))
            scale = min(
                1, 320 / max(whole.shape)
            )  # at which it still finds every face of these photos
            bgr, rows = peer.faces(cv2.resize(whole, None, fx=scale, fy=scale))
            for row in rows:
                peer.describe(whole, row * whole.shape[0] / bgr.shape[0])

    rows: list[list[Cell]] = []
    for name, photos in _composed(data).items():
        with tempfile.TemporaryDirectory() as folder:
            paths = [Path(folder, f"{number}.jpg") for number in range(len(photos))]
            for path, pixels in zip(paths, photos, strict=True):
                path.write_bytes(images.to_jpeg(pixels, quality=90))
            ours, theirs = (
                _milliseconds(lambda some: list(parallel.each(identify, some)), paths),
                _milliseconds(by_peer, paths),
            )
        rows.append([name, ours, theirs, f"{ours / theirs:.2f}"])
    print(
        Table(
            "speed", "Time a photo", ["Photos", "DFI (ms)", "Peer (ms)", "Ratio"], rows
        ).markdown()
    )


if __name__ == "__main__":
    main()
