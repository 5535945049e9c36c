"""The engine from a terminal. `dfi` and `python -m training.engine` both run these commands."""

import json
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path

from rich import box
from rich.console import Console
from rich.table import Column, Table

from dfi.errors import ModelError
from dfi.keypoints import cards
from dfi.pipeline import Pipeline
from dfi.runtime import hub
from dfi.runtime.progress import Progress
from dfi.runtime.terminal import progress_bar, stderr
from training.engine.data import samples
from training.engine.data.formats import folder, portraits
from training.engine.data.samples import Sample
from training.engine.train.recipes import NETWORKS, RECIPES, TrainingError


class Command:
    """`options` also carries `model_dir`, `recogniser`, and a `device` that is never empty."""

    help: str

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--device", help="auto, cpu or cuda")
        parser.add_argument("--threads", type=int, help="threads for PyTorch")

    def __call__(self, options: Namespace) -> None:
        import torch

        if options.threads:
            torch.set_num_threads(options.threads)
        with _progress() as progress:
            result = self.run(options, progress)
        Console(markup=False, highlight=False, emoji=False, soft_wrap=True).print(*result, sep="\n")

    def run(self, options: Namespace, progress: Progress) -> list[object]:
        """Returns what to print."""
        raise NotImplementedError


@contextmanager
def _progress() -> Iterator[Progress]:
    with progress_bar() as bar:
        line = bar.add_task("Reading the data", total=1)
        yield lambda share, message: bar.update(line, completed=share, description=message)


def _annotated(source: Path) -> list[Sample]:
    found, skipped = folder.samples(source)
    for name, why in skipped:
        stderr.print(f"Skipped {name}: {why}")
    if not found:
        raise TrainingError(f"{source} holds no annotated photos.")
    return found


class Train(Command):
    help = "Train a keypoint model on a folder of annotated photos. Run it again to resume."

    def add_arguments(self, parser: ArgumentParser) -> None:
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
        from training.engine.data import labelling
        from training.engine.train import pooling, runs
        from training.engine.train.loop import Trainer

        recipe = RECIPES[options.recipe].changed(**vars(options))
        if recipe.needs_extra and not options.extra:
            raise TrainingError(f"The {recipe.name} recipe needs --extra.")
        start = options.start_from or (cards.SHIPPED if recipe.needs_model else None)
        shares = {"train": 1 - options.validation / 100, "validation": options.validation / 100}
        train, validation = samples.divided(_annotated(options.data), shares, recipe.seed).values()
        if options.extra:
            train += labelling.label_all(
                _pipeline(cards.SHIPPED, options), portraits.read(options.extra)
            )
        _claim(
            options.out,
            {**asdict(recipe), "data": str(options.data.resolve()), "start": str(start)},
        )
        trainer = Trainer(
            recipe,
            train,
            validation,
            device=options.device,
            start_from=start,
            checkpoint=options.out / runs.CHECKPOINT,
            workers=options.workers,
        )
        runs.drive(
            trainer,
            options.out,
            lambda: progress(trainer.progress, runs.status(trainer)),
            lambda _: stderr.print(runs.log_line(trainer.state.history[-1])),
        )
        model = options.out / "model.safetensors"
        name, data = (
            options.name or options.out.resolve().name,
            options.credit or options.data.resolve().name,
        )
        trainer.save_model(model, name=name, data=data, licence=options.licence)
        if recipe.pooling_clips:
            pooling.learn(model, train, recipe.pooling_clips, options.device, progress)
        return [
            f"Wrote {model}: {trainer.epoch:.1f} epochs at {trainer.images_per_second:.0f} "
            "images a second."
        ]


def _claim(out: Path, settings: dict[str, object]) -> None:
    """A checkpoint must not be resumed under other settings than it was made with."""
    out.mkdir(parents=True, exist_ok=True)
    record = out / "settings.json"
    if (
        record.exists()
        and (out / "checkpoint.pt").exists()
        and json.loads(record.read_text()) != settings
    ):
        raise TrainingError(
            f"{out} holds a run with other settings. Repeat those, or choose another --out."
        )
    record.write_text(json.dumps(settings, indent=2))


def _pipeline(model: Path, options: Namespace) -> Pipeline:
    from dfi.keypoints.model import KeypointModel

    keypoint_model = KeypointModel(model, options.device)
    keypoint_model.compile()
    try:
        models = hub.find(options.model_dir, options.recogniser, download=True)
    except ModelError as error:
        stderr.print(f"Using Viola-Jones. {error}")
        models = None
    return Pipeline(keypoint_model, models)


class Evaluate(Command):
    help = "Measure a keypoint model on a folder of annotated photos."

    def add_arguments(self, parser: ArgumentParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("data", type=Path, nargs="+")
        parser.add_argument("--model", type=Path, default=cards.SHIPPED)
        parser.add_argument("--json", action="store_true")

    def run(self, options: Namespace, progress: Progress) -> list[object]:
        from training.engine.evaluation import keypoints
        from training.engine.reporting import tables

        pipeline = _pipeline(options.model, options)
        summaries = {
            str(data): keypoints.evaluate(pipeline.faces, _annotated(data), progress)
            for data in options.data
        }
        if options.json:
            return [json.dumps(summaries)]
        printed: list[object] = []
        for table in tables.of_evaluations(summaries):
            numbers = (Column(name, justify="right", overflow="fold") for name in table.header[1:])
            printed.append(
                shown := Table(
                    Column(table.header[0], overflow="fold"),
                    *numbers,
                    title=table.title,
                    box=box.SIMPLE_HEAD,
                )
            )
            for row in table.text_rows:
                shown.add_row(*row)
        return printed


class Calibrate(Command):
    help = "Fit whitening and thresholds for the models, on photos in one folder a person."

    def add_arguments(self, parser: ArgumentParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("people", type=Path)
        parser.add_argument("--out", type=Path, required=True)
        parser.add_argument("--model", type=Path, default=cards.SHIPPED)
        parser.add_argument(
            "--first-half", action="store_true", help="leave every second person out, to measure on"
        )

    def run(self, options: Namespace, progress: Progress) -> list[object]:
        from dfi.matching import fitting

        photos = portraits.read(options.people)
        photos = portraits.halves(photos)[0] if options.first_half else photos
        options.out.write_bytes(
            fitting.fit(_pipeline(options.model, options), photos, progress).to_bytes()
        )
        return [f"Wrote {options.out}."]


class Reproduce(Command):
    help = "Run the paper's experiments and write a report with charts. Run it again to resume."

    def add_arguments(self, parser: ArgumentParser) -> None:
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
        from training.engine.paper import report
        from training.engine.paper.reproduction import Budget, Reproduction

        if options.images < 20:
            raise TrainingError("--images must be 20 or more.")
        budget = Budget(float(options.minutes), options.images, options.width, options.paper_recipe)
        models = hub.find(options.model_dir, download=True)
        results = Reproduction(
            options.data, options.out, budget, models, options.device, progress
        ).run()
        return [f"Wrote {report.write(results, options.out)}."]


COMMANDS = {
    "train": Train(),
    "evaluate": Evaluate(),
    "calibrate": Calibrate(),
    "reproduce": Reproduce(),
}
