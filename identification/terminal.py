"""What `dfi keypoints` and `dfi identify` share."""

import json
import sys
from argparse import ArgumentParser, ArgumentTypeError
from collections.abc import Callable
from pathlib import Path
from typing import Any

from django.conf import settings
from rich.console import Console
from rich.table import Table

from dfi import probes
from dfi.detection.faces import NO_FACE, Track
from dfi.errors import ImageError, ModelError
from dfi.keypoints import cards
from dfi.media import images
from dfi.pipeline import Pipeline
from dfi.runtime import parallel
from dfi.runtime.terminal import progress_bar, stderr
from identification import serving

WORTH_COMPILING = 60  # photos
Json = dict[str, Any]


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise ArgumentTypeError("give a whole number, 1 or more")
    return int(text)


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("photos", nargs="+", metavar="PHOTO", help="photos or short videos")
    parser.add_argument("--json", action="store_true", help="print one line of JSON for each")
    parser.add_argument(
        "--burst", action="store_true", help="take the photos as frames of one probe"
    )
    parser.add_argument("--detector", choices=["yunet", "viola-jones"], default="yunet")
    parser.add_argument(
        "--model", type=Path, help="a keypoint model to use instead of the shipped one"
    )


def standalone_pipeline(options: Json, photos: int, *, need_recogniser: bool = False) -> Pipeline:
    from dfi.keypoints.model import KeypointModel

    try:
        models = serving.models(download=True)
    except ModelError as error:
        if need_recogniser or settings.RECOGNISER:
            raise
        stderr.print(f"Using Viola-Jones and star-net only. {error}")
        models = None
    keypoint_model = KeypointModel(options["model"] or cards.SHIPPED, settings.DEVICE)
    if photos > WORTH_COMPILING:
        keypoint_model.compile()
    return Pipeline(keypoint_model, models, viola_jones=options["detector"] == "viola-jones")


def report(
    pipeline: Pipeline,
    options: Json,
    describe: Callable[[list[Track]], list[Json]],
    table: Callable[[Json], Table],
) -> None:
    """Print each probe's faces in order. The exit status is 1 only if no file could be read."""

    def work(names: list[str]) -> list[Json]:
        probe = probes.read(pipeline, [images.read_bytes(Path(name)) for name in names])
        return [
            track.face.as_json() | more | ({"frame": track.frame} if probe.length > 1 else {})
            for track, more in zip(probe.tracks, describe(probe.tracks), strict=True)
        ]

    groups = [options["photos"]] if options["burst"] else [[name] for name in options["photos"]]
    console = Console(markup=False, highlight=False, emoji=False)
    failures = 0
    with progress_bar() as bar:
        for names, faces in bar.track(
            parallel.each(work, groups), len(groups), description="Photos"
        ):
            line: Json = {"file": names[0]}
            if isinstance(faces, ImageError):
                line["error"], failures = str(faces), failures + 1
            else:
                line |= {"faces": faces} if faces else {"faces": [], "message": NO_FACE}
            with bar.paused():
                if options["json"]:
                    print(json.dumps(line), flush=True)
                else:
                    _print(console, line, table)
    if failures == len(groups):
        sys.exit(1)


def _print(console: Console, line: Json, table: Callable[[Json], Table]) -> None:
    name = line["file"].encode(errors="replace").decode()
    if not line.get("faces"):
        console.print(f"{name}: {line.get('error') or line['message']}", soft_wrap=True)
    for number, face in enumerate(line.get("faces", []), 1):
        x, y, width, height = face["box"]
        covered = f", {' and '.join(face['covered'])} covered" if face["covered"] else ""
        console.print(
            f"{name}: face {number} at {x}, {y} ({width} x {height}){covered}",
            style="bold",
            soft_wrap=True,
        )
        console.print(table(face))
