"""The models that take a photo to faces and templates, and the one way of loading them."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from dfi.detection import detectors
from dfi.detection.faces import Track
from dfi.detection.finder import FaceFinder
from dfi.errors import ModelError
from dfi.keypoints import cards
from dfi.keypoints.model import KeypointModel
from dfi.keypoints.occlusion import Occlusion
from dfi.keypoints.points import Array
from dfi.matching import calibration, decisions
from dfi.matching.decisions import Judgement, Key, Method
from dfi.matching.matcher import Matcher
from dfi.media.pyramid import Pyramid
from dfi.recognition import alignment
from dfi.recognition.recogniser import Recogniser
from dfi.recognition.templates import Template
from dfi.runtime import cpu, hub, parallel


@dataclass(frozen=True)
class Options:
    """Which models to load, and where to run them."""

    keypoint_model: Path = cards.SHIPPED
    model_dir: Path | None = None  # holds YuNet and SFace; without it they come from Hugging Face
    recogniser: Path | None = None  # the description of a recogniser to use in SFace's place
    device: str = "auto"
    download: bool = True
    viola_jones: bool = False  # find faces with the paper's detector in place of YuNet
    star_net_only: bool = False  # do without YuNet and the recogniser

    @classmethod
    def from_environment(cls) -> Self:
        """Read `DFI_MODEL_DIR`, `DFI_RECOGNISER` and `DFI_DEVICE`."""
        return cls(
            model_dir=_path_in("DFI_MODEL_DIR"),
            recogniser=_path_in("DFI_RECOGNISER"),
            device=os.environ.get("DFI_DEVICE") or "auto",
        )


def _path_in(variable: str) -> Path | None:
    value = os.environ.get(variable)
    return Path(value).expanduser() if value else None


class Pipeline:
    """A detector, a keypoint model, a recogniser, and the calibration that came with them.

    Without YuNet and SFace it falls back to Viola-Jones and the star-net, which confirm nobody,
    and `fallback` says why. A recogniser that was asked for by name must load. A caller that has
    found the detector's and the recogniser's files itself gives them as `models`.
    """

    def __init__(self, options: Options | None = None, models: hub.Models | None = None) -> None:
        options = options or Options.from_environment()
        self.fallback = ""
        models = None if options.star_net_only else models or self._find_models(options)
        self.keypoint_model = KeypointModel(options.keypoint_model, options.device)
        self.detector: detectors.Detector
        if models and not options.viola_jones:
            self.detector = detectors.YuNet(models.detector)
        else:
            self.detector = detectors.ViolaJones()
        self.faces = FaceFinder(self.detector, self.keypoint_model)
        spec = models.recogniser if models else None
        self.recogniser = Recogniser(spec, self.keypoint_model.device) if spec else None
        self.calibration = calibration.supplied(self.keypoint_model.digest, spec)

    def _find_models(self, options: Options) -> hub.Models | None:
        try:
            return hub.find(options.model_dir, options.recogniser, download=options.download)
        except ModelError as error:
            if options.recogniser:
                raise
            self.fallback = f"Using Viola-Jones and star-net only. {error}"
            return None

    def require_recogniser(self) -> Recogniser:
        """Return the recogniser, or raise ModelError with the reason why there is none."""
        if self.recogniser is None:
            raise ModelError(f"This needs the recogniser. {self.fallback}".strip())
        return self.recogniser

    def usable(self, method: Method) -> Method:
        """Return this method if it can run, and else the star-net."""
        return method if self.recogniser else Method.STAR_NET

    def warm(self) -> None:
        """Run every network on a few blank images, since each is slow on its first."""
        cpu.compile_for_every_lane()
        side = self.keypoint_model.size
        blank = np.zeros((8, side, side, 3), np.uint8)
        self.keypoint_model.run(blank)
        list(parallel.each(self.detector, blank))
        if self.recogniser:
            self.recogniser.embed(blank[:, : alignment.SIZE, : alignment.SIZE])

    def templates(
        self,
        tracks: Sequence[Track],
        method: Method = Method.APPEARANCE,
        against: Occlusion = Occlusion.BOTH,
    ) -> list[Template]:
        """Make the tracks' templates. `against` spares passes; see `Recogniser.templates`."""
        if self.recogniser and method == Method.APPEARANCE:
            return self.recogniser.templates(tracks, against)
        return [
            Template(track.face.points, track.face.occlusion, sharpness=track.sharpness)
            for track in tracks
        ]

    def main_template(self, pixels: Array, method: Method = Method.APPEARANCE) -> Template | None:
        """Make the template of a photo's main face, as for enrolment. None if it shows no face."""
        photo = Pyramid(pixels)
        faces = self.faces(photo)
        if not faces:
            return None
        (template,) = self.templates([Track.of(photo, faces[0])], method)
        return template

    def identify(
        self, tracks: Sequence[Track], matcher: Matcher[Key], method: Method, top: int
    ) -> list[Judgement[Key]]:
        """Judge each face of one probe against a gallery."""
        templates = self.templates(tracks, method, against=matcher.covered)
        judgements = [matcher.identify(template, top) for template in templates]
        return decisions.match_each_subject_once(judgements)
