"""Time photos and videos beside the peer, decoding included, on the same cores in the same run.

python -m benchmarks.speed DATA [--device cuda]
"""

import tempfile
import time
from argparse import ArgumentParser
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks import inputs
from benchmarks.inputs import small_portraits, twelve_megapixels, zoo_models
from benchmarks.peer import Peer
from benchmarks.research import ResearchData
from dfi import Gallery
from dfi.keypoints.points import Array
from dfi.media import images
from dfi.runtime import parallel
from tests import footage
from training.engine.reporting.tables import Cell, ResultTable

_PEER_SIDES = (96, 128, 160, 240, 320, 480, 640, 960, 1280, 1920)
_VIDEO_FRAMES = 150
_PEER_STEP = 5  # frames; DFI looks at 30 of a short video's too
_TURNS = 5

Work = Callable[[Sequence[Path]], object]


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


def milliseconds(work: Work, paths: Sequence[Path], rounds: int = 3) -> float:
    """Time the work for one photo, in the best of some rounds."""
    seconds = []
    for _ in range(rounds):
        started = time.perf_counter()
        work(paths)
        seconds.append(time.perf_counter() - started)
    return 1000 * min(seconds) / len(paths)


def in_turns(ours: Work, peer: Work, paths: Sequence[Path]) -> tuple[float, float]:
    """Time DFI and the peer in turns, so that a change in the machine's load meets both.

    Return their milliseconds for one probe, from the round with the median ratio.
    """
    rounds = [
        (milliseconds(ours, paths, rounds=1), milliseconds(peer, paths, rounds=1))
        for _ in range(_TURNS)
    ]
    return sorted(rounds, key=lambda times: times[0] / times[1])[_TURNS // 2]


def _composed(data: Path) -> dict[str, list[Array]]:
    """The research data has no large photos or groups, so they are made from London's."""
    london = [images.read(path) for path in sorted(data.glob("london/people/*/smiling.jpg"))]
    masked = [photo for photo in ResearchData(data).photos("mfr2", "probe") if photo.disguise]
    wide = [np.pad(p, ((0, 0), (90, 90), (0, 0)), "edge") for p in london[:12]]
    groups = [
        np.vstack([np.hstack(london[at + row : at + row + 4]) for row in (0, 4, 8)])
        for at in range(0, 96, 12)
    ]
    return {
        "Small portraits": [images.read(path) for path in small_portraits(data)],
        "Masked portraits": [photo.read() for photo in masked],
        "12-megapixel portraits": list(map(twelve_megapixels, wide)),
        "Groups of 12": groups,
        "12-megapixel groups of 12": list(map(twelve_megapixels, groups)),
    }


def _walking_past(portrait: Array) -> list[Array]:
    """Compose the frames of a 720p video in which a portrait moves from left to right."""
    face = images.reduced(portrait, 360)
    frames = []
    for left in np.linspace(0, 1280 - face.shape[1], _VIDEO_FRAMES).astype(int):
        frame = np.full((720, 1280, 3), 128, np.uint8)
        frame[180 : 180 + face.shape[0], left : left + face.shape[1]] = face
        frames.append(frame)
    return frames


def _row(name: str, faces: int, side: int, ours: float, peer: float) -> list[Cell]:
    return [name, faces, side, ours, peer, f"{ours / peer:.2f}"]


def _photo_rows(ours: Identifier, peer: Peer, name: str, photos: list[Array]) -> list[list[Cell]]:
    """Time photos beside the peer, which detects at the least size that finds as many faces.

    A 12-megapixel photo gets a second row, in which the peer too looks for faces of 30 pixels.
    """
    longest = max(max(pixels.shape) for pixels in photos)
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, f"{number}.jpg") for number in range(len(photos))]
        for path, pixels in zip(paths, photos, strict=True):
            path.write_bytes(images.to_jpeg(pixels, quality=90))
        faces = ours.many(paths)
        enough = (side for side in _PEER_SIDES if peer.loop(paths, side) >= faces)
        sides = {name: next(enough, longest) if longest > 320 else longest}
        if longest >= 4000:
            sides[f"{name}, at DFI's scale"] = longest // 2
        return [
            _row(title, faces, side, *in_turns(ours.many, partial(peer.loop, side=side), paths))
            for title, side in sides.items()
        ]


def _video_row(ours: Identifier, peer: Peer, data: Path) -> list[Cell]:
    """Time videos beside the peer, which looks at as many frames and finds the face in each."""
    with tempfile.TemporaryDirectory() as folder:
        paths: list[Path] = []
        for portrait in sorted(data.glob("london/people/*/smiling.jpg"))[:4]:
            paths.append(Path(folder, f"{len(paths)}.mp4"))
            paths[-1].write_bytes(footage.encoded(_walking_past(images.read(portrait)), rate=30))
        faces = ours.many(paths)
        sightings = len(paths) * _VIDEO_FRAMES // _PEER_STEP
        side = next(n for n in _PEER_SIDES if peer.watch(paths, n, _PEER_STEP) >= sightings)
        watch = partial(peer.watch, side=side, every=_PEER_STEP)
        times = in_turns(ours.many, watch, paths)
    return _row("Videos of 5 seconds", faces, side, *times)


def main() -> None:
    """Print the time for each kind of probe beside the peer's."""
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--device", default="cpu")
    options = parser.parse_args()
    ours, peer = Identifier(options.data, options.device), Peer(zoo_models())
    rows = []
    for name, photos in _composed(options.data).items():
        rows += _photo_rows(ours, peer, name, photos)
    rows.append(_video_row(ours, peer, options.data))
    header = ["Probes", "Faces", "Peer detects at", "DFI (ms)", "Peer (ms)", "Ratio"]
    print(ResultTable("speed", "Time a probe", header, rows).markdown())


if __name__ == "__main__":
    main()
