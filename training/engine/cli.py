"""The engine's commands, which `dfi` and `python -m training.engine` both run."""

import json
from abc import ABC, abstractmethod
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path

from rich import box
from rich.console import Console
from rich.table import Column, Table

from dfi.keypoints import cards
from dfi.pipeline import Options, Pipeline
from dfi.runtime.progress import Progress
from dfi.runtime.terminal import progress_bar, stderr
from training.engine.data import samples
from training.engine.data.formats import folder, portraits
from training.engine.data.samples import Sample
from training.engine.reporting import tables
from training.engine.train.recipes import NETWORKS, RECIPES, Recipe, TrainingError

_FEWEST_IMAGES = 20  # in each of a reproduction's sets


class EngineCommand(ABC):
    """A command that works on files alone.

    Beside its own arguments, its options carry `model_dir`, `recogniser`, and a `device` that is
    never empty. PyTorch is imported only when a command runs, so that `--help` is quick.
    """

    help: str

    def add_arguments(self, parser: ArgumentParser) -> None:
        """Declare the arguments that every command takes."""
        parser.add_argument("--device", help="auto, cpu or cuda")
        parser.add_argument("--threads", type=int, help="threads for PyTorch")

    def __call__(self, options: Namespace) -> None:
        """Run the command under a progress bar, then print its result."""
        from training.engine.train.tuning import torch_threads

        with torch_threads(options.threads), _progress() as progress:
            result = self.run(options, progress)
        stdout = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)
        stdout.print(*result, sep="\n")

    @abstractmethod
    def run(self, options: Namespace, progress: Progress) -> list[object]:
        """Do the work, and return the lines and tables to print."""


@contextmanager
def _progress() -> Iterator[Progress]:
    """Show a progress bar, and yield the function that moves it."""
    with progress_bar() as bar:
        line = bar.add_task("Reading the data", total=1)
        yield lambda share, message: bar.update(line, completed=share, description=message)


def _annotated(source: Path) -> list[Sample]:
    """Read a folder's annotated faces, naming each file that is skipped."""
    found, skipped = folder.samples(source)
    for name, why in skipped:
        stderr.print(f"Skipped {name}: {why}")
    if not found:
        raise TrainingError(f"{source} holds no annotated photos.")
    return found


class TrainCommand(EngineCommand):
    """`dfi train`: trains a keypoint model."""

    help = "Train a keypoint model on a folder of annotated photos. Run it again to resume."

    def add_arguments(self, parser: ArgumentParser) -> None:
        """Declare the data, the recipe and its settings, and the card's texts."""
        super().add_arguments(parser)
        parser.add_argument("data", type=Path, help="photos with .pts, COCO or CSV annotations")
        parser.add_argument(
            "--out", type=Path, required=True, help="a folder for the checkpoint and the model"
        )
        parser.add_argument("--recipe", choices=RECIPES, default="compact")
        parser.add_argument(
            "--network", dest="architecture", choices=NETWORKS, help="instead of the recipe's"
        )
        parser.add_argument("--width", type=float, help="a factor on the network's channels")
        parser.add_argument(
            "--start-from",
            type=Path,
            metavar="MODEL",
            help="fine-tune's default is the shipped one",
        )
        parser.add_argument(
            "--extra", type=Path, metavar="DIR", help="more photos, for the shipped model to label"
        )
        parser.add_argument("--epochs", type=float)
        parser.add_argument("--minutes", type=float, help="fit the whole schedule into this time")
        parser.add_argument("--batch", type=int)
        parser.add_argument("--rate", type=float, help="the learning rate")
        parser.add_argument("--seed", type=int)
        parser.add_argument(
            "--validation", type=int, default=5, choices=range(51), metavar="PERCENT"
        )
        parser.add_argument("--workers", type=int, help="processes that prepare batches")
        parser.add_argument("--name", help="for the model's card")
        parser.add_argument("--credit", help="for the card: what the data are")
        parser.add_argument("--licence", default="", help="for the card: the data's terms")

    def run(self, options: Namespace, progress: Progress) -> list[object]:
        """Train or resume, then write the model into `--out`."""
        from training.engine.train import pooling, runs, tuning
        from training.engine.train.loop import Trainer

        recipe = RECIPES[options.recipe].changed(**vars(options))
        if recipe.needs_extra and not options.extra:
            raise TrainingError(f"The {recipe.name} recipe needs --extra.")
        start = options.start_from or (cards.SHIPPED if recipe.needs_model else None)
        train, validation = _train_and_validation(options, recipe)
        checkpoint = options.out / runs.CHECKPOINT
        settings = {**asdict(recipe), "data": str(options.data.resolve()), "start": str(start)}
        _record_settings(settings, checkpoint)
        trainer = Trainer(
            recipe,
            train,
            validation,
            device=options.device,
            start_from=start,
            checkpoint=checkpoint,
            workers=options.workers,
            tuning=tuning.DEDICATED,
        )
        runs.drive(
            trainer,
            options.out,
            on_step=lambda: progress(trainer.progress, runs.status(trainer)),
            on_checkpoint=lambda _: stderr.print(trainer.state.history[-1].log_line()),
        )
        model = options.out / "model.safetensors"
        trainer.save_model(
            model,
            name=options.name or options.out.resolve().name,
            data=options.credit or options.data.resolve().name,
            licence=options.licence,
        )
        if recipe.pooling_clips:
            pooling.learn(model, train, recipe.pooling_clips, options.device, progress)
        return [
            f"Wrote {model}: {trainer.epoch:.1f} epochs at {trainer.images_per_second:.0f} "
            "images a second."
        ]


def _train_and_validation(options: Namespace, recipe: Recipe) -> tuple[list[Sample], list[Sample]]:
    """Split the annotated photos, and add the model-labelled ones of `--extra` to training."""
    from training.engine.data import teaching

    held_out = options.validation / 100
    shares = {"train": 1 - held_out, "validation": held_out}
    splits = samples.divided(_annotated(options.data), shares, recipe.seed)
    train = splits["train"]
    if options.extra:
        labeller = _pipeline(cards.SHIPPED, options)
        train += teaching.label_all(labeller, portraits.read(options.extra))
    return train, splits["validation"]


def _record_settings(settings: dict[str, object], checkpoint: Path) -> None:
    """Write a run's settings beside its checkpoint, and refuse to resume under other ones."""
    out = checkpoint.parent
    out.mkdir(parents=True, exist_ok=True)
    record = out / "settings.json"
    resuming = record.exists() and checkpoint.exists()
    recorded = json.loads(record.read_text()) if resuming else {}
    # A run of an earlier release lacks the settings that came later.
    if any(settings.get(name) != value for name, value in recorded.items()):
        raise TrainingError(
            f"{out} holds a run with other settings. Repeat those, or choose another --out."
        )
    record.write_text(json.dumps(settings, indent=2))


def _pipeline(model: Path, options: Namespace) -> Pipeline:
    """Load a pipeline around this keypoint model, and say so if it lacks the downloaded models."""
    pipeline = Pipeline(Options(model, options.model_dir, options.recogniser, options.device))
    if pipeline.fallback:
        stderr.print(pipeline.fallback)
    return pipeline


class EvaluateCommand(EngineCommand):
    """`dfi evaluate`: measures a keypoint model."""

    help = "Measure a keypoint model on a folder of annotated photos."

    def add_arguments(self, parser: ArgumentParser) -> None:
        """Declare the data sets, the model and the output's format."""
        super().add_arguments(parser)
        parser.add_argument("data", type=Path, nargs="+")
        parser.add_argument("--model", type=Path, default=cards.SHIPPED)
        parser.add_argument("--json", action="store_true")

    def run(self, options: Namespace, progress: Progress) -> list[object]:
        """Evaluate the model on each data set, and return tables or JSON."""
        from training.engine.evaluation import keypoints

        pipeline = _pipeline(options.model, options)
        summaries = {
            str(data): keypoints.evaluate(pipeline.faces, _annotated(data), progress)
            for data in options.data
        }
        if options.json:
            return [json.dumps(summaries, default=asdict)]
        return [_for_terminal(table) for table in tables.of_evaluations(summaries)]


def _for_terminal(table: tables.ResultTable) -> Table:
    """Lay a table out with its first column to the left and its numbers to the right."""
    first, *others = table.header
    shown = Table(
        Column(first, overflow="fold"),
        *(Column(name, justify="right", overflow="fold") for name in others),
        title=table.title,
        box=box.SIMPLE_HEAD,
    )
    for row in table.text_rows:
        shown.add_row(*row)
    return shown


class CalibrateCommand(EngineCommand):
    """`dfi calibrate`: fits a calibration file."""

    help = "Fit whitening and thresholds for the models, on photos in one folder a person."

    def add_arguments(self, parser: ArgumentParser) -> None:
        """Declare the people, the model and the file to write."""
        super().add_arguments(parser)
        parser.add_argument("people", type=Path)
        parser.add_argument("--out", type=Path, required=True)
        parser.add_argument("--model", type=Path, default=cards.SHIPPED)
        parser.add_argument(
            "--first-half", action="store_true", help="leave every second person out, to measure on"
        )

    def run(self, options: Namespace, progress: Progress) -> list[object]:
        """Fit a calibration on the people's photos, and write it to `--out`."""
        from dfi.matching import fitting

        photos = portraits.read(options.people)
        if options.first_half:
            photos, _ = portraits.halves(photos)
        calibration = fitting.fit(_pipeline(options.model, options), photos, progress)
        options.out.write_bytes(calibration.to_bytes())
        return [f"Wrote {options.out}."]


class ReproduceCommand(EngineCommand):
    """`dfi reproduce`: runs the paper's experiments."""

    help = "Run the paper's experiments and write a report with charts. Run it again to resume."

    def add_arguments(self, parser: ArgumentParser) -> None:
        """Declare the data, the folder to write and the budget."""
        super().add_arguments(parser)
        parser.add_argument("data", type=Path, help="a folder with 300w, london and lfw")
        parser.add_argument("--out", type=Path, required=True)
        parser.add_argument(
            "--minutes", type=float, default=6, help="of training for each of the four networks"
        )
        parser.add_argument(
            "--images", type=int, default=2000, help="in each set; the other counts follow it"
        )
        parser.add_argument("--width", type=float, help="1 is the paper's, and needs a GPU")
        parser.add_argument(
            "--paper-recipe", action="store_true", help="train with the paper's SGD schedule"
        )

    def run(self, options: Namespace, progress: Progress) -> list[object]:
        """Run the experiments that `--out` lacks, then write the report."""
        from training.engine.paper import report
        from training.engine.paper.reproduction import Reproduction
        from training.engine.paper.results import Budget
        from training.engine.train import tuning

        if options.images < _FEWEST_IMAGES:
            raise TrainingError(f"--images must be {_FEWEST_IMAGES} or more.")
        budget = Budget(float(options.minutes), options.images, options.width, options.paper_recipe)
        models = Options(model_dir=options.model_dir, device=options.device)
        reproduction = Reproduction(
            options.data, options.out, budget, models, progress, tuning.DEDICATED
        )
        results = reproduction.run()
        return [f"Wrote {report.write(results, options.out)}."]


COMMANDS = {
    "train": TrainCommand(),
    "evaluate": EvaluateCommand(),
    "calibrate": CalibrateCommand(),
    "reproduce": ReproduceCommand(),
}
