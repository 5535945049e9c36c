"""A run launched from the site: the engine's loop, with its progress kept in the Run row."""

import tempfile
import time
from contextlib import ExitStack
from dataclasses import asdict
from pathlib import Path

import cv2
import numpy as np
from django.conf import settings
from django.core.files.base import ContentFile, File
from django.utils import timezone

from dfi.keypoints import drawing
from dfi.keypoints.points import COUNT
from dfi.media import images
from dfi_web.common import storage
from dfi_web.jobs.runner import Claim, Stopped
from identification import serving
from training.engine.train import pooling, runs, tuning
from training.engine.train.loop import Trainer
from training.models import DatasetImage, Preview, Run
from training.services.datasets import as_sample

_PREVIEWS = 4
_VALIDATED = 300  # images at most, so that a large validation split does not slow training
_SIDE = 256


def train(claim: Claim, run: Run) -> None:
    if run.model_id:  # the worker died between saving the model and ending the job
        return
    known = DatasetImage.objects.permitted().in_bulk(run.images["train"] + run.images["validation"])
    train, validation = (
        [known[pk] for pk in run.images[part] if pk in known] for part in ("train", "validation")
    )
    validation = validation[:: len(validation) // _VALIDATED + 1]
    samples = [as_sample(row) for row in train]
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        claim.row.update(message="Reading the images")
        trainer = Trainer(
            run.plan,
            samples,
            [as_sample(row) for row in validation],
            device=settings.DEVICE if run.device == "auto" else run.device,
            start_from=stack.enter_context(storage.local_copy(run.start_from.file))
            if run.start_from
            else None,
            checkpoint=stack.enter_context(storage.local_copy(run.checkpoint))
            if run.checkpoint
            else None,
            tuning=tuning.DEDICATED,
        )
        reporter = _Reporter(claim, run, trainer, validation or train)
        begun = (
            f"Resumed from the checkpoint at epoch {trainer.epoch:.1f}"
            if run.checkpoint
            else "Started"
        )
        reporter.log(
            f"{begun} on {trainer.device}, with {len(train):,} images and {len(validation):,} "
            "to validate."
        )
        try:
            runs.drive(trainer, folder, reporter.step, reporter.checkpoint)
        except Stopped:
            if claim.row.exists():  # cancelled, and still ours: keep all that has been learnt
                trainer.save_checkpoint(folder / runs.CHECKPOINT)
                reporter.keep(folder / runs.CHECKPOINT, f"Cancelled at epoch {trainer.epoch:.1f}.")
            raise
        model = folder / "model.safetensors"
        data = run.dataset
        trainer.save_model(
            model,
            name=run.name,
            data=data.name if data else "",
            licence=data.licence if data else "",
        )
        if clips := min(run.plan.pooling_clips, len(samples)):
            pooling.learn(
                model,
                samples,
                clips,
                str(trainer.device),
                lambda _, what: claim.report(1, f"Temporal pooling: {what}"),
            )
        with claim.writing():
            ended = Run.objects.get(pk=run.pk)  # afresh, so that its last checkpoint is deleted
            ended.model, ended.checkpoint = serving.register(claim.job.user, model), ""
            ended.save(update_fields=["model", "checkpoint"])
            reporter.log(
                f"Finished: {trainer.epoch:.1f} epochs at {trainer.images_per_second:.0f} "
                "images a second."
            )


class _Reporter:
    def __init__(self, claim: Claim, run: Run, trainer: Trainer, shown: list[DatasetImage]) -> None:
        self.claim, self.run, self.trainer, self.shown = claim, run, trainer, shown[:_PREVIEWS]
        self._reported = 0.0

    def log(self, line: str) -> None:
        self.run.log += f"{timezone.localtime():%H:%M:%S}  {line}\n"
        with self.claim.writing():
            self.run.save(update_fields=["log"])

    def step(self) -> None:
        if time.monotonic() - self._reported > 1:
            self._reported = time.monotonic()
            self._status()
            self.claim.report(self.trainer.progress, runs.status(self.trainer))

    def _status(self) -> None:
        trainer, plan = self.trainer, self.run.plan
        status = {
            "epoch": trainer.epoch,
            "images_per_second": trainer.images_per_second,
            "seconds_left": trainer.seconds_left,
            "device": trainer.device.type,
            "architecture": plan.architecture,
            "width": plan.width,
        }
        Run.objects.filter(pk=self.run.pk).update(status=status)

    def keep(self, checkpoint: Path, line: str) -> None:
        run, previous = self.run, self.run.checkpoint.name
        with checkpoint.open("rb") as file:  # copied before the transaction, which must be short
            name = run.checkpoint.storage.save(
                run.checkpoint.field.generate_filename(run, ""), File(file)
            )
        with self.claim.writing():
            Run.objects.filter(pk=run.pk).update(
                checkpoint=name, history=[asdict(row) for row in self.trainer.state.history]
            )
            self._status()
            self.log(line)
        run.refresh_from_db(fields=["checkpoint"])
        if previous:
            run.checkpoint.storage.delete(previous)

    def checkpoint(self, path: Path) -> None:
        self.keep(path, self.trainer.state.history[-1].log_line())
        pictures = [self._picture(number) for number in range(len(self.shown))]
        with self.claim.writing():
            self.run.previews.all().delete()
            for image, picture in zip(self.shown, pictures, strict=True):
                if DatasetImage.objects.filter(pk=image.pk).exists():
                    Preview.objects.create(
                        run=self.run, image=image, file=ContentFile(picture, "preview")
                    )

    def _picture(self, number: int) -> bytes:
        """The points on the left, the heat-maps on the right."""
        example = self.trainer.example(number, disguised=number % 2 == 1)
        output = self.trainer.predict([example])
        crop = cv2.resize(example.crop.numpy(), (_SIDE, _SIDE), interpolation=cv2.INTER_CUBIC)
        hidden = (
            np.zeros(COUNT, bool) if output.hidden is None else output.hidden[0].cpu().numpy() > 0
        )
        points = np.nan_to_num(output.points[0].cpu().numpy()).clip(-1, 2) * _SIDE - 0.5
        panels = [
            cv2.resize(
                drawing.overlay(crop, [(points, hidden)]),
                (_SIDE, _SIDE),
                interpolation=cv2.INTER_AREA,
            )
        ]
        if output.heatmaps is not None:
            maps = output.heatmaps[0].cpu().numpy()
            heat = (maps / maps.max(axis=(1, 2), keepdims=True).clip(1e-9)).max(axis=0)
            glow = cv2.applyColorMap(
                cv2.resize((255 * heat).astype(np.uint8), (_SIDE, _SIDE)), cv2.COLORMAP_INFERNO
            )
            panels.append(cv2.addWeighted(crop, 0.3, glow[..., ::-1], 0.9, 0))
        return images.to_jpeg(np.hstack(panels), quality=88)
