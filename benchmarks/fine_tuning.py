"""Fine-tune the shipped model on half of London, and measure its inner brows on the other half.

python -m benchmarks.fine_tuning DATA
"""

import tempfile
from argparse import ArgumentParser
from pathlib import Path

import torch

from benchmarks.inputs import zoo_models
from dfi.keypoints import cards
from dfi.keypoints.model import KeypointModel
from dfi.pipeline import Pipeline
from training.engine.data.formats import folder
from training.engine.evaluation import keypoints, metrics
from training.engine.train import runs
from training.engine.train.loop import Trainer
from training.engine.train.recipes import RECIPES

_INNER_BROWS = [1, 2]


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    samples = folder.samples(parser.parse_args().data / "london/keypoints.json")[0]
    train, test = samples[::2], samples[1::2]
    models = zoo_models()
    torch.set_num_threads(1)
    with tempfile.TemporaryDirectory() as out:
        trainer = Trainer(
            RECIPES["fine-tune"].changed(minutes=2),
            train,
            [],
            device="cpu",
            start_from=cards.SHIPPED,
        )
        runs.drive(trainer, Path(out), lambda: None, lambda _: None)
        trainer.save_model(tuned := Path(out, "model"), name="", data="", licence="")
        print(f"{trainer.epoch:.0f} epochs in {trainer.state.seconds:.0f} seconds on one core")
        for name, model in (("Shipped", cards.SHIPPED), ("Fine-tuned", tuned)):
            found = keypoints.find(Pipeline(KeypointModel(model), models).faces, test)
            errors = keypoints.distances(found, [sample.points for sample in test])
            print(
                f"{name}: inner brows {metrics.nme(errors[:, _INNER_BROWS]):.2f}, all points "
                f"{metrics.nme(errors):.2f}"
            )


if __name__ == "__main__":
    main()
