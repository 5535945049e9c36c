"""The paper's experiments, each kept in a file so that an interrupted run goes on where it was."""

import json
import os
import platform
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
import torch

from dfi import disguises
from dfi.detection.detectors import PLAUSIBLE
from dfi.detection.faces import Face
from dfi.keypoints import cards, crops
from dfi.keypoints.model import KeypointModel
from dfi.keypoints.points import Array
from dfi.media.portraits import gallery_and_probes
from dfi.pipeline import Pipeline
from dfi.runtime import devices, hub
from dfi.runtime.progress import Progress
from training.engine.data import labelling, samples, scenes
from training.engine.data.formats import folder, portraits
from training.engine.data.samples import Sample
from training.engine.data.scenes import BACKGROUNDS
from training.engine.evaluation import keypoints, studies
from training.engine.evaluation.keypoints import Summary
from training.engine.paper import groups
from training.engine.train import pooling, runs
from training.engine.train.loop import Trainer
from training.engine.train.recipes import RECIPES, TrainingError
from training.engine.train.tuning import UNTUNED, ProcessTuning

NETWORKS = ("spatial-fusion", "spatialnet", "coordinatenet", "coordinatenet-extended")
STUDIES = ("london", "lfw", "mfr2")


@dataclass(frozen=True)
class Budget:
    minutes: float  # of training, for each network
    images: int  # in each of the two sets
    width: float | None = None  # None is each recipe's own
    paper_recipe: bool = False

    def scaled(self, full: int) -> int:
        """A count of clips, probes or people, in proportion to the sets."""
        return max(6, full * self.images // 2000)


class Reproduction:
    def __init__(
        self,
        data: Path,
        out: Path,
        budget: Budget,
        models: hub.Models,
        device: str,
        progress: Progress,
        tuning: ProcessTuning = UNTUNED,
    ) -> None:
        needed = ("300w/train", "300w/common", "london", "lfw")
        if missing := [name for name in needed if not (data / name).is_dir()]:
            raise TrainingError(
                f"{data} lacks {', '.join(missing)}. docs/paper.md gives its layout."
            )
        self.data, self.out, self.budget, self.models, self.device = (
            data,
            out,
            budget,
            models,
            device,
        )
        self.tuning = tuning
        self._progress, self._stage = progress, ""
        out.mkdir(parents=True, exist_ok=True)
        if self._kept("budget", lambda: asdict(budget)) != asdict(budget):
            raise TrainingError(f"{out} holds a run at another budget. Choose another folder.")

    def _kept(self, name: str, work: Callable[[], Any]) -> Any:
        path = self.out / f"{name}.json"
        if not path.exists():
            self._stage = name
            self.progress(0, "starting")
            aside = path.with_suffix(".part")
            aside.write_text(json.dumps(work()))
            aside.replace(path)
        return json.loads(path.read_text())

    def progress(self, share: float, message: str) -> None:
        self._progress(share, f"{self._stage}: {message}")

    def run(self) -> Summary:
        present = [name for name in STUDIES if (self.data / name).is_dir()]
        return {
            "budget": asdict(self.budget),
            "mean_face": self._kept("mean-face", self._mean_face),
            "networks": {name: self._kept(name, partial(self._network, name)) for name in NETWORKS},
            "shipped": self._kept("shipped", lambda: self._on_test_sets(self.shipped.faces)),
            "groups": self._kept("several-faces", self._groups),
            "pooling": self._kept("pooling", self._pooling),
            "studies": {
                name: self._kept(f"study-{name}", partial(self._study, name)) for name in present
            },
        }

    def _pipeline(self, model: Path) -> Pipeline:
        keypoint_model = KeypointModel(model, self.device)
        keypoint_model.compile()
        return Pipeline(keypoint_model, self.models)

    @cached_property
    def shipped(self) -> Pipeline:
        return self._pipeline(cards.SHIPPED)

    @cached_property
    def common(self) -> list[Sample]:
        return folder.samples(self.data / "300w/common")[0]

    @cached_property
    def sets(self) -> dict[tuple[str, str], list[Sample]]:
        """By background and split. The test faces are 300-W common, which no model trains on."""
        sources = samples.divided(
            folder.samples(self.data / "300w/train")[0], {"train": 2, "validation": 1}, 0
        )
        built: dict[tuple[str, str], list[Sample]] = {}
        for background in BACKGROUNDS:
            for split, scene in scenes.build(
                {**sources, "test": self.common}, background, self.budget.images
            ):
                built.setdefault((background, split), []).append(scene)
        return built

    def _both(self, split: str) -> list[Sample]:
        return [sample for background in BACKGROUNDS for sample in self.sets[background, split]]

    def _on_test_sets(self, finder: keypoints.Finder) -> Summary:
        return {
            name: keypoints.evaluate(finder, self.sets[name, "test"], self.progress)
            for name in BACKGROUNDS
        }

    def _mean_face(self) -> Summary:
        """The training faces' average, set into the frame that the detector gives."""
        detector = self.shipped.detector

        def guess(pixels: Array, mean: Array) -> list[Face]:
            return [
                Face(one.box, crops.transform(crops.invert(one.frame.matrix(100)), mean), None)
                for one in detector(pixels)
                if one.confidence >= PLAUSIBLE
            ]

        corners = np.array([[0, 0], [100, 0], *[[0, 0]] * 12])
        placed = []
        for sample in self._both("train")[::4]:
            if face := keypoints.meant(guess(sample.read(), corners), sample.points):
                placed.append(
                    crops.transform(crops.similarity(face.points[:2], corners[:2]), sample.points)
                )
        mean = np.nanmean(placed, axis=0)
        return self._on_test_sets(lambda pixels: guess(pixels, mean))

    def _extra(self) -> list[Sample]:
        """LFW's first half, model-labelled and disguised like the sets."""
        photos = portraits.halves(portraits.read(self.data / "lfw"))[0][: self.budget.images]
        rng = np.random.default_rng(1)
        return [
            scenes.compose(sample, rng.choice(disguises.PAPER), rng.choice(BACKGROUNDS), rng)
            for sample in labelling.label_all(self.shipped, photos)
        ]

    def _network(self, name: str) -> Summary:
        own, budget = RECIPES[name], self.budget
        recipe = (
            RECIPES["paper"] if budget.paper_recipe else replace(own, epochs=10_000, disguised=0)
        )
        recipe = recipe.changed(
            architecture=own.architecture, minutes=budget.minutes, width=budget.width or own.width
        )
        place = self.out / name
        place.mkdir(exist_ok=True)
        train = self._both("train") + (self._extra() if own.needs_extra else [])
        trainer = Trainer(
            recipe,
            train,
            self._both("validation")[::20],
            device=self.device,
            checkpoint=place / runs.CHECKPOINT,
            tuning=self.tuning,
        )
        runs.drive(
            trainer,
            place,
            lambda: self.progress(trainer.progress, runs.status(trainer)),
            lambda path: None,
        )
        model = place / "model.safetensors"
        trainer.save_model(
            model, name=name, data="300-W with synthetic disguises", licence="Research only."
        )
        device = devices.resolve(self.device)
        cpu = f"{torch.get_num_threads()} of {os.cpu_count()} {platform.machine()} cores"
        return {
            "width": recipe.width,
            "parameters": sum(weight.numel() for weight in trainer.network.parameters()),
            "hardware": torch.cuda.get_device_name(device) if device.type == "cuda" else cpu,
            "training": cards.read(model).training,
            **self._on_test_sets(self._pipeline(model).faces),
        }

    def _groups(self) -> Summary:
        finders = {
            "YuNet": self.shipped,
            "Viola-Jones": Pipeline(self.shipped.keypoint_model, None),
        }
        return {
            f"{count} faces, {background}, {detector}": groups.measure(
                pipeline.faces, self.sets[background, "test"][: self.budget.scaled(120)], count
            )
            for count in (2, 3)
            for background in BACKGROUNDS
            for detector, pipeline in finders.items()
        }

    def _pooling(self) -> Summary:
        return pooling.measure(
            self.shipped.keypoint_model, self.common, self.budget.scaled(150), self.progress
        )

    def _study(self, name: str) -> Summary:
        photos = portraits.read(self.data / name)
        if name == "lfw":
            photos = portraits.halves(photos)[1]
        paired = sorted({probe.person for probe in gallery_and_probes(photos)[1]})[
            : self.budget.scaled(150)
        ]
        return studies.run(
            self.shipped,
            self.shipped.supplied_calibration(),
            [photo for photo in photos if photo.person in paired],
            per_disguise=0 if name == "mfr2" else self.budget.scaled(60),
            progress=self.progress,
        )
