"""The training loop."""

import copy
import ctypes
import math
import os
import platform
import time
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path

import cv2
import torch
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file
from torch import Tensor
from torch.utils.data import DataLoader, default_collate

from dfi.keypoints import cards
from dfi.keypoints.networks import files
from dfi.keypoints.networks.base import KeypointNetwork, Output
from dfi.keypoints.points import COUNT
from dfi.runtime import devices
from training.engine.data import examples
from training.engine.data.examples import Example
from training.engine.data.samples import Sample
from training.engine.evaluation import metrics
from training.engine.train import losses, optimisers
from training.engine.train.recipes import Recipe, TrainingError


@dataclass
class State:
    """How far a run has come. It is saved with the weights."""

    step: int = 0
    seconds: float = 0.0
    history: list[dict[str, float | None]] = field(default_factory=list)


class Trainer:
    """Holds a run's network, its running average, the optimiser and the data."""

    def __init__(
        self,
        recipe: Recipe,
        train: Sequence[Sample],
        validation: Sequence[Sample],
        *,
        device: str = "auto",
        start_from: Path | None = None,
        checkpoint: Path | None = None,
        workers: int | None = None,
    ) -> None:
        if not train:
            raise TrainingError("There are no annotated images to train on.")
        if recipe.needs_model and not start_from:
            raise TrainingError(f"The {recipe.name} recipe needs a model to start from.")
        self.recipe, self.state, self.device = recipe, State(), devices.resolve(device)
        # A CPU is fully used by the network; a GPU needs the cores to feed it.
        spare = min(12, (os.cpu_count() or 1) - 1) if self.device.type == "cuda" else 0
        self.workers = spare if workers is None else workers
        torch.manual_seed(recipe.seed)
        _keep_freed_memory()
        resuming = checkpoint is not None and checkpoint.exists()
        network = files.load(start_from) if start_from else _fresh(recipe, pretrained=not resuming)
        self.network = network.to(self.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self.average: KeypointNetwork = copy.deepcopy(self.network).eval().requires_grad_(False)
        self.optimiser = optimisers.build(self.network, recipe)
        if checkpoint and resuming:
            self._restore(checkpoint)
        size = network.size
        self.stream = examples.Stream(examples.patches(train, size), recipe, size)
        self.validation = examples.for_validation(
            examples.patches(validation, size), size, recipe.disguised > 0
        )
        self.total_steps = math.ceil(recipe.epochs * len(train) / recipe.batch)
        self._start = cards.read(start_from) if start_from else None
        self._losses: list[float] = []

    @property
    def progress(self) -> float:
        by_time = self.state.seconds / (60 * self.recipe.minutes) if self.recipe.minutes else 0
        return min(1.0, max(self.state.step / self.total_steps, by_time))

    @property
    def epoch(self) -> float:
        return self.state.step * self.recipe.batch / len(self.stream.patches)

    @property
    def images_per_second(self) -> float:
        return self.state.step * self.recipe.batch / max(self.state.seconds, 1e-9)

    @property
    def seconds_left(self) -> float:
        return self.state.seconds * (1 - self.progress) / max(self.progress, 1e-9)

    def steps(self) -> Iterator[None]:
        """Train to the end, pausing after each batch."""
        batch, state = self.recipe.batch, self.state
        loader = DataLoader(
            self.stream,
            batch_size=batch,
            sampler=range(state.step * batch, self.total_steps * batch),
            num_workers=self.workers,
            worker_init_fn=_one_thread,
            pin_memory=self.device.type == "cuda",
        )
        self.network.train()
        started = time.monotonic()
        for example in loader:
            if self.progress >= 1:
                return
            try:
                torch.set_flush_denormal(True)  # CPUs crawl on the far tails of heat-maps
                self._learn(example)
            except (RuntimeError, MemoryError) as error:
                # On the CPU, PyTorch raises a plain RuntimeError.
                if isinstance(error, RuntimeError) and "memory" not in str(error):
                    raise
                raise TrainingError(
                    f"Out of memory on {self.device}. Use a smaller batch or width."
                ) from error
            finally:
                torch.set_flush_denormal(False)
            state.step += 1
            state.seconds += time.monotonic() - started
            yield
            started = time.monotonic()

    def _learn(self, example: Example) -> None:
        for group in self.optimiser.param_groups:
            group["lr"] = group["base"] * self._schedule()
        with devices.mixed_precision(self.device):
            output = self.network(self._input(example.crop))
        loss = losses.loss(output, example.points.to(self.device), example.hidden.to(self.device))
        if not math.isfinite(value := loss.item()):
            raise TrainingError(
                f"The run diverged at step {self.state.step + 1}: its loss is no longer a number. "
                "Use a lower learning rate."
            )
        self.optimiser.zero_grad()
        torch.autograd.backward(loss)
        if self.recipe.optimiser != "sgd":
            torch.nn.utils.clip_grad_norm_(self.network.parameters(), 10.0, foreach=True)
        self.optimiser.step()
        self._losses.append(value)
        # The average looks back over about the last tenth of the steps, 500 at most.
        share = max(0.002, 10 / (self.state.step + 10))
        now = self.network.state_dict()
        for name, mean in self.average.state_dict().items():
            if mean.is_floating_point():
                mean.lerp_(now[name], share)

    def _schedule(self) -> float:
        if self.recipe.optimiser == "sgd":  # the paper: a tenth of the rate after 20 of 90 epochs
            return 1.0 if self.progress < 20 / 90 else 0.1
        warm = min(1.0, max((self.state.step + 1) / 150, self.progress / 0.05))
        return warm * min(1.0, 0.01 + (1 - self.progress) / 0.8)

    def _input(self, crops: Tensor) -> Tensor:
        return crops.to(self.device, non_blocking=True).permute(0, 3, 1, 2).float()

    @torch.no_grad()
    def predict(self, chosen: Sequence[Example]) -> Output:
        output: Output = self.average(self._input(torch.stack([one.crop for one in chosen])))
        return output

    def example(self, number: int, disguised: bool) -> Example:
        """A validation face, or a training face if there are none, to show progress on."""
        if not self.validation:
            return examples.for_validation([self.stream.patches[number]], self.network.size, False)[
                0
            ]
        return self.validation[2 * number + disguised if self.recipe.disguised else number]

    def validate(self) -> dict[str, float | None]:
        """Measure the averaged network and add the figures to the history."""
        nme = within = None
        if held := self.validation:
            found = [self.predict(held[at : at + 16]).points for at in range(0, len(held), 16)]
            truth = default_collate([one.points[:COUNT] for one in held])
            distances = metrics.errors(torch.cat(found).cpu().numpy(), truth.numpy())
            nme, within = metrics.nme(distances), metrics.accuracy(distances, 5)
        row = {
            "epoch": self.epoch,
            "seconds": self.state.seconds,
            "loss": sum(self._losses) / len(self._losses) if self._losses else None,
            "nme": nme,
            "within_5": within,
        }
        self._losses.clear()
        self.state.history.append(row)
        return row

    def save_model(self, path: Path, *, name: str, data: str, licence: str) -> None:
        """The averaged network, with a card that says how it came about."""
        recipe, start = self.recipe, self._start
        origin = f"Trained from {start.name or 'another model'}" if start else "Trained afresh"
        if not start and recipe.pretrained_trunk and recipe.architecture == "compact":
            origin = f"Trained from the trunk {recipe.pretrained_trunk}"
        if start and start.licence and start.licence != licence:
            licence = f"{licence} From the model that it started from: {start.licence}".strip()
        last = self.state.history[-1] if self.state.history else {}
        training = {
            "recipe": recipe.name,
            "images": len(self.stream.patches),
            "epochs": round(self.epoch, 1),
            "minutes": round(self.state.seconds / 60, 1),
            "images_per_second": round(self.images_per_second, 1),
            "device": self.device.type,
            "validation_nme": last.get("nme"),
        }
        architecture = start.architecture if start else recipe.architecture
        pooling = start.pooling if start else []
        card = cards.Card(
            architecture,
            self.average.width,
            self.average.regressed,
            name,
            origin,
            data,
            licence,
            training,
            pooling,
        )
        files.save(self.average, card, path)

    def save_checkpoint(self, path: Path) -> None:
        """Written aside and renamed, so a kill leaves the previous checkpoint whole."""
        parts = {name: getattr(self, name).state_dict() for name in _SAVED}
        aside = path.with_suffix(".part")
        torch.save({"state": asdict(self.state), **parts}, aside)
        aside.replace(path)

    def _restore(self, path: Path) -> None:
        saved = torch.load(path, map_location=self.device, weights_only=True)
        for name in _SAVED:
            getattr(self, name).load_state_dict(saved[name])
        self.state = State(**saved["state"])


_SAVED = ("network", "average", "optimiser")


def _fresh(recipe: Recipe, pretrained: bool) -> KeypointNetwork:
    network = files.build(recipe.architecture, recipe.width, recipe.regressed)
    if pretrained and recipe.pretrained_trunk and recipe.architecture == "compact":
        try:
            weights = load_file(hf_hub_download(recipe.pretrained_trunk, "model.safetensors"))
        except OSError as error:
            raise TrainingError(
                f"The trunk {recipe.pretrained_trunk} could not be fetched from Hugging Face. "
                "Start from an existing model instead."
            ) from error
        trunk = network.get_submodule("trunk")
        trunk.load_state_dict({name: weights[name] for name in trunk.state_dict()})
    return network


def _one_thread(_worker: int) -> None:
    cv2.setNumThreads(0)


def _keep_freed_memory() -> None:
    """glibc returns each step's activations to the kernel; faulting them in again costs a fifth."""
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, mmap_threshold = -1, -3
        for option in (trim_threshold, mmap_threshold):
            ctypes.CDLL(None).mallopt(option, 2**31 - 1)
