"""The training loop."""

import copy
import math
import statistics
import time
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from pathlib import Path

import cv2
import torch
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor
from torch.utils.data import DataLoader

from dfi.errors import ModelError
from dfi.keypoints import cards
from dfi.keypoints.networks import files
from dfi.keypoints.networks.base import KeypointNetwork, Output
from dfi.keypoints.networks.compact import CompactFusion
from dfi.keypoints.points import COUNT, Array
from dfi.runtime import cores, devices, hub
from training.engine.data import examples
from training.engine.data.examples import Example
from training.engine.data.samples import Sample
from training.engine.evaluation import metrics
from training.engine.train import losses, optimisers
from training.engine.train.history import HistoryRow, TrainingState
from training.engine.train.provenance import Provenance
from training.engine.train.recipes import Recipe, TrainingError
from training.engine.train.tuning import UNTUNED, ProcessTuning

_MOST_LOADERS = 12
_VALIDATION_BATCH = 16
_LARGEST_GRADIENT = 10.0


class Trainer:
    """Trains one network, and holds its running average, its optimiser and its data.

    It resumes from `checkpoint` if that file exists. `workers` is the number of processes that
    prepare batches. It changes nothing in its process beyond what `tuning` allows.
    """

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
        tuning: ProcessTuning = UNTUNED,
    ) -> None:
        if not train:
            raise TrainingError("There are no annotated images to train on.")
        if recipe.needs_model and not start_from:
            raise TrainingError(f"The {recipe.name} recipe needs a model to start from.")
        self.recipe = recipe
        self.state = TrainingState()
        self.device = devices.resolve(device)
        self.workers = _default_workers(self.device) if workers is None else workers
        self.tuning = tuning
        tuning.tune_allocator()

        resuming = checkpoint is not None and checkpoint.exists()
        network = _initial_network(recipe, start_from, pretrained=not resuming)
        self.network = network.to(self.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self.average: KeypointNetwork = copy.deepcopy(self.network).eval().requires_grad_(False)
        self.optimiser = optimisers.build(self.network, recipe)
        if checkpoint and resuming:
            self._restore(checkpoint)

        size = network.size
        self.stream = examples.Stream(examples.patches(train, size), recipe, size)
        held_out = examples.patches(validation, size)
        self.validation = examples.for_validation(held_out, size, disguised=recipe.disguised > 0)
        self.total_steps = math.ceil(recipe.epochs * len(train) / recipe.batch)
        self._start_card = cards.read(start_from) if start_from else None
        self._recent_losses: list[float] = []

    @property
    def progress(self) -> float:
        """The share of the run that is done, by steps or by time, whichever is larger."""
        by_steps = self.state.step / self.total_steps
        by_time = self.state.seconds / (60 * self.recipe.minutes) if self.recipe.minutes else 0
        return min(1.0, max(by_steps, by_time))

    @property
    def epoch(self) -> float:
        """The number of passes made over the training faces."""
        return self.state.step * self.recipe.batch / len(self.stream.patches)

    @property
    def images_per_second(self) -> float:
        """The mean speed of the run, without its time spent on checkpoints."""
        return self.state.step * self.recipe.batch / max(self.state.seconds, 1e-9)

    @property
    def seconds_left(self) -> float:
        """An estimate of the remaining time, at the speed so far."""
        return self.state.seconds * (1 - self.progress) / max(self.progress, 1e-9)

    def steps(self) -> Iterator[None]:
        """Train to the end, pausing after each batch."""
        self.network.train()
        if self.recipe.frozen_stages and isinstance(self.network, CompactFusion):
            self.network.trunk.freeze(self.recipe.frozen_stages)
        started = time.monotonic()
        for batch in self._remaining_batches():
            if self.progress >= 1:
                return
            try:
                with self.tuning.denormals_flushed():
                    self._learn(batch)
            except (RuntimeError, MemoryError) as error:
                # On the CPU, PyTorch raises a plain RuntimeError.
                if isinstance(error, RuntimeError) and "memory" not in str(error):
                    raise
                raise TrainingError(
                    f"Out of memory on {self.device}. Use a smaller batch or width."
                ) from error
            self.state.step += 1
            self.state.seconds += time.monotonic() - started
            yield
            started = time.monotonic()

    def _remaining_batches(self) -> DataLoader[Example]:
        batch = self.recipe.batch
        return DataLoader(
            self.stream,
            batch_size=batch,
            sampler=range(self.state.step * batch, self.total_steps * batch),
            num_workers=self.workers,
            worker_init_fn=_start_loader_process,
            pin_memory=self.device.type == "cuda",
            # Without a generator of its own, the loader draws from the process's.
            generator=torch.Generator().manual_seed(self.recipe.seed),
        )

    def _learn(self, batch: Example) -> None:
        """Take one step of the optimiser."""
        for group in self.optimiser.param_groups:
            group["lr"] = group["base"] * self._rate_factor()
        with devices.mixed_precision(self.device):
            output = self.network(self._input(batch.crop))
        loss = losses.loss(output, batch.points.to(self.device), batch.hidden.to(self.device))
        value = loss.item()
        if not math.isfinite(value):
            raise TrainingError(
                f"The run diverged at step {self.state.step + 1}: its loss is no longer a number. "
                "Use a lower learning rate."
            )
        self.optimiser.zero_grad()
        torch.autograd.backward(loss)
        if self.recipe.optimiser != "sgd":
            weights = self.network.parameters()
            torch.nn.utils.clip_grad_norm_(weights, _LARGEST_GRADIENT, foreach=True)
        self.optimiser.step()
        self._recent_losses.append(value)
        self._update_average()

    def _update_average(self) -> None:
        """Move the average, which looks back over about a tenth of the steps and 500 at most."""
        share = max(0.002, 10 / (self.state.step + 10))
        current = self.network.state_dict()
        for name, mean in self.average.state_dict().items():
            if mean.is_floating_point():
                mean.lerp_(current[name], share)

    def _rate_factor(self) -> float:
        """Return the share of the base learning rate that the schedule gives this step."""
        if self.recipe.optimiser == "sgd":  # the paper: a tenth of the rate after 20 of 90 epochs
            return 1.0 if self.progress < 20 / 90 else 0.1
        warm_up = min(1.0, max((self.state.step + 1) / 150, self.progress / 0.05))
        decay = min(1.0, 0.01 + (1 - self.progress) / 0.8)
        return warm_up * decay

    def _input(self, crops: Tensor) -> Tensor:
        """Turn (N, size, size, 3) bytes into (N, 3, size, size) floats on the device."""
        return crops.to(self.device, non_blocking=True).permute(0, 3, 1, 2).float()

    @torch.no_grad()
    def predict(self, chosen: Sequence[Example]) -> Output:
        """Run the averaged network on these examples."""
        crops = torch.stack([example.crop for example in chosen])
        output: Output = self.average(self._input(crops))
        return output

    def example(self, number: int, disguised: bool) -> Example:
        """Return a face to show progress on: from validation, or else from training."""
        if not self.validation:
            patch = self.stream.patches[number]
            return examples.for_validation([patch], self.network.size, disguised=False)[0]
        if self.recipe.disguised:  # each face is there twice: as it is, then disguised
            return self.validation[2 * number + disguised]
        return self.validation[number]

    def validate(self) -> HistoryRow:
        """Measure the averaged network and add the figures to the history."""
        nme = within_5 = None
        if self.validation:
            errors = self._validation_errors()
            nme = metrics.nme(errors)
            within_5 = metrics.accuracy(errors, 5)
        loss = statistics.fmean(self._recent_losses) if self._recent_losses else None
        self._recent_losses.clear()
        row = HistoryRow(self.epoch, self.state.seconds, loss, nme, within_5)
        self.state.history.append(row)
        return row

    def _validation_errors(self) -> Array:
        found = [
            self.predict(self.validation[start : start + _VALIDATION_BATCH]).points
            for start in range(0, len(self.validation), _VALIDATION_BATCH)
        ]
        truth = torch.stack([example.points[:COUNT] for example in self.validation])
        return metrics.errors(torch.cat(found).cpu().numpy(), truth.numpy())

    def save_model(self, path: Path, provenance: Provenance) -> None:
        """Write the averaged network, with a card that says how it came about."""
        start = self._start_card
        history = self.state.history
        trunk = self.recipe.pretrained_trunk if _has_pretrained_trunk(self.recipe) else ""
        card = cards.Card(
            architecture=start.architecture if start else self.recipe.architecture,
            width=self.average.width,
            regressed=self.average.regressed,
            origin=f"Trained from the trunk {trunk}" if trunk else "Trained afresh",
            training={
                "recipe": self.recipe.name,
                "images": len(self.stream.patches),
                "epochs": round(self.epoch, 1),
                "minutes": round(self.state.seconds / 60, 1),
                "images_per_second": round(self.images_per_second, 1),
                "device": self.device.type,
                "validation_nme": history[-1].nme if history else None,
            },
        )
        files.save(self.average, provenance.completed(card, start), path)

    def save_checkpoint(self, path: Path) -> None:
        """Write all that resuming needs. A kill leaves the previous checkpoint whole."""
        checkpoint = {
            "state": asdict(self.state),
            "network": self.network.state_dict(),
            "average": self.average.state_dict(),
            "optimiser": self.optimiser.state_dict(),
        }
        aside = path.with_suffix(".part")
        torch.save(checkpoint, aside)
        aside.replace(path)

    def _restore(self, path: Path) -> None:
        checkpoint = torch.load(path, map_location=self.device, weights_only=True)
        self.network.load_state_dict(checkpoint["network"])
        self.average.load_state_dict(checkpoint["average"])
        self.optimiser.load_state_dict(checkpoint["optimiser"])
        self.state = TrainingState.from_dict(checkpoint["state"])


def _default_workers(device: torch.device) -> int:
    """Count the loader's processes. A GPU needs the cores to feed it; a CPU has none to spare."""
    if device.type != "cuda":
        return 0
    return min(_MOST_LOADERS, cores.count() - 1)


def _has_pretrained_trunk(recipe: Recipe) -> bool:
    return bool(recipe.pretrained_trunk) and recipe.architecture == "compact"


def _initial_network(recipe: Recipe, start_from: Path | None, pretrained: bool) -> KeypointNetwork:
    """Load the model to start from, or build a network from the recipe's seed."""
    # Layers draw their first weights from the process's generator, so it is put back afterwards.
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(recipe.seed)
        if start_from:
            return files.load(start_from)
        network = files.build(recipe.architecture, recipe.width, recipe.regressed)
    if pretrained and _has_pretrained_trunk(recipe):
        _load_trunk(network, recipe.pretrained_trunk)
    return network


def _load_trunk(network: KeypointNetwork, repository: str) -> None:
    try:
        weights = load_file(hub.fetch(repository, "model.safetensors"))
    except (ModelError, SafetensorError) as error:
        raise TrainingError(
            f"The trunk {repository} could not be loaded: {error} "
            "You can start from an existing model instead."
        ) from error
    trunk = network.get_submodule("trunk")
    trunk.load_state_dict({name: weights[name] for name in trunk.state_dict()})


def _start_loader_process(_number: int) -> None:
    """Keep OpenCV to one thread in each of the loader's own processes."""
    cv2.setNumThreads(0)
